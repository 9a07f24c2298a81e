"""The models. Each is one module that sets `LEARNER`."""

from collections.abc import Mapping
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from model_store.errors import HazecastError

if TYPE_CHECKING:
    from model_store.learner import Learner, LearnerSettings

DEFAULT = "fusion"
NAMES = sorted(module.name for module in iter_modules(__path__))


def named(name: str) -> "type[Learner]":
    if name not in NAMES:
        raise HazecastError(f"there is no model {name!r}; choose from {', '.join(NAMES)}")
    learner: type[Learner] = import_module(f"{__name__}.{name}").LEARNER
    return learner


def settings_for(name: str, given: Mapping[str, Any]) -> "LearnerSettings":
    import msgspec

    try:
        return msgspec.convert(given, named(name).Settings, strict=False)
    except msgspec.ValidationError as error:
        raise HazecastError(f"bad setting for the model {name}: {error}") from None

"""The base of every table in the settings file."""

from contextvars import ContextVar
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

home: ContextVar[Path] = ContextVar("home", default=Path())

# A relative path counts from the settings file, so a command means the same from any folder.
Location = Annotated[Path, AfterValidator(lambda path: (home.get() / path.expanduser()).absolute())]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True, hide_input_in_errors=True)

"""Immutable model versions on disk: `<folder>/<target>/<version>/`, and which of them serves."""

import hashlib
import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from filelock import FileLock

from model_store import learners
from model_store.errors import HazecastError

if TYPE_CHECKING:
    from model_store.learner import Learner

FORMAT = 1
_MANIFEST, _PROMOTED = "manifest.json", "promoted.json"
_NAME = re.compile(r"\w[\w.-]*")


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    target: str
    model: str
    horizon: int
    inputs: list[str]
    features: list[str]
    stations: list[str]
    trained_from: str
    trained_to: str
    examples: int
    usual_run_age_h: dict[str, int]
    settings: dict[str, Any]
    scores: dict[str, float]
    checksums: dict[str, str] = {}


class _Formatted(msgspec.Struct):
    format: int


class _Promotions(_Formatted):
    versions: list[str]  # the one that serves comes last


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _encoded(document: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document, order="deterministic"))


@dataclass(frozen=True)
class Version:
    """A version is named after its manifest's checksum, and the manifest holds those of the files."""

    name: str
    manifest: Manifest
    learner: "Learner"
    files: dict[str, bytes] = field(repr=False)

    @classmethod
    def of(cls, learner: "Learner", manifest: Manifest) -> "Version":
        files = learner.files()
        checksums = {name: _checksum(content) for name, content in files.items()}
        manifest = msgspec.structs.replace(manifest, checksums=checksums)
        return cls(f"{manifest.model}-{_checksum(_encoded(manifest))[:10]}", manifest, learner, files)


class ModelStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, version: Version) -> None:
        home = self.folder / version.manifest.target
        home.mkdir(parents=True, exist_ok=True)
        if (home / version.name).exists():
            return
        with tempfile.TemporaryDirectory(dir=home, prefix=".") as scratch:
            draft = Path(scratch, version.name)
            draft.mkdir()
            for name, content in (version.files | {_MANIFEST: _encoded(version.manifest)}).items():
                _write(draft / name, content)
            draft.rename(home / version.name)

    def targets(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("[!.]*") if path.is_dir())

    def versions(self, target: str) -> list[str]:
        """Oldest first."""
        found = (path for path in (self.folder / target).glob("[!.]*") if path.is_dir())
        return [path.name for path in sorted(found, key=lambda path: path.stat().st_mtime)]

    def manifest(self, target: str, name: str) -> Manifest:
        if not _NAME.fullmatch(name) or not (self.folder / target / name).is_dir():
            raise HazecastError(
                f"there is no {target} version {name} in {self.folder}; see `hazecast models`"
            )
        content = self._read(target, name, _MANIFEST)
        if not name.endswith(_checksum(content)[:10]):
            raise _refusal(target, name, "its manifest does not match its name")
        if (found := msgspec.json.decode(content, type=_Formatted).format) != FORMAT:
            raise _refusal(target, name, f"it has format {found} and this release reads format {FORMAT}")
        manifest = msgspec.json.decode(content, type=Manifest)
        if manifest.target != target:
            raise _refusal(target, name, f"it forecasts {manifest.target}")
        return manifest

    def load(self, target: str, name: str) -> Version:
        manifest = self.manifest(target, name)
        files = {file: self._read(target, name, file) for file in manifest.checksums}
        for file, content in files.items():
            if _checksum(content) != manifest.checksums[file]:
                raise _refusal(target, name, f"{file} is damaged")
        settings = learners.settings_for(manifest.model, manifest.settings)
        learner = learners.named(manifest.model).from_files(files, manifest.features, settings)
        return Version(name, manifest, learner, files)

    def serving(self, target: str) -> str | None:
        return next(reversed(self._promotions(target)), None)

    def promote(self, target: str, name: str) -> None:
        self.load(target, name)
        with self._lock(target):
            if (promoted := self._promotions(target))[-1:] != [name]:
                self._record(target, [*promoted, name])

    def roll_back(self, target: str) -> str:
        """Goes back to the version that served before this one, and returns its name."""
        with self._lock(target):
            earlier = self._promotions(target)[:-1]
            if not earlier:
                raise HazecastError(f"no earlier {target} version has served; see `hazecast models`")
            self.load(target, earlier[-1])
            self._record(target, earlier)
        return earlier[-1]

    def _lock(self, target: str) -> FileLock:
        return FileLock(self.folder / target / ".lock")

    def _promotions(self, target: str) -> list[str]:
        path = self.folder / target / _PROMOTED
        try:
            return msgspec.json.decode(path.read_bytes(), type=_Promotions).versions
        except FileNotFoundError:
            return []
        except msgspec.DecodeError as error:
            raise HazecastError(f"{path} is damaged ({error}); delete it and promote a version") from None

    def _record(self, target: str, versions: list[str]) -> None:
        draft = self.folder / target / f".{_PROMOTED}"
        _write(draft, _encoded(_Promotions(FORMAT, versions)))
        draft.replace(draft.with_name(_PROMOTED))

    def _read(self, target: str, name: str, file: str) -> bytes:
        try:
            return (self.folder / target / name / file).read_bytes()
        except FileNotFoundError:
            raise _refusal(target, name, f"{file} is missing") from None


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _refusal(target: str, name: str, cause: str) -> HazecastError:
    return HazecastError(f"the {target} version {name} is refused: {cause}; train again or promote another")

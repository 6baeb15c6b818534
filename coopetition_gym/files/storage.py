"""Writes files and folders whole or not at all, and reads the versioned JSON that we store."""

import itertools
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

import pydantic

from coopetition_gym.files.paths import hide_home, restore_home
from coopgym_core import InputError
from coopgym_core.settings.keywords import first_problem

FORMAT_VERSION = 3
LOCK = ".lock"
StrPath = str | os.PathLike[str]
Files = Mapping[str, bytes]
"""The contents of a folder, by relative path."""


def write_file(path: Path, content: str | bytes) -> None:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:  # Python names no file when a write fails, and otherwise names the draft.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_file(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=2, allow_nan=False) + "\n")


def refuse_newer(version: int, what: str, newest: int = FORMAT_VERSION) -> None:
    if version > newest:
        raise InputError(f"{what} has format {version}; this release reads up to {newest}. Upgrade coopetition-gym.")


def read_json(path: Path, *required: str) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        refuse_newer(content["format_version"], str(path))
        return content | {key: content[key] for key in required}
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} has no {path.name}. Is it the right folder?") from None
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error}).") from None


class StoredFile(pydantic.BaseModel):
    """The entries of a JSON file that we store, in today's format.

    An entry that has its default is left out of the file, so a default must never change. Entries that a later
    release has added are kept.
    """

    model_config = pydantic.ConfigDict(extra="allow", defer_build=True)
    file_name: ClassVar[str]

    @classmethod
    def upgrade(cls, content: dict[str, Any], version: int, folder: Path) -> dict[str, Any]:
        """Bring the entries to today's format. Nothing else knows what earlier formats were like."""
        return content

    @classmethod
    def exists_in(cls, folder: Path) -> bool:
        return (folder / cls.file_name).is_file()

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / cls.file_name
        content = restore_home(read_json(path))
        version = content.pop("format_version")
        try:
            return cls.model_validate(cls.upgrade(content, version, folder))
        except pydantic.ValidationError as error:
            raise InputError(f"{path} is damaged: {first_problem(error)}") from None
        except (AttributeError, LookupError, TypeError) as error:
            raise InputError(f"{path} is damaged ({type(error).__name__}: {error}).") from None

    def entries(self) -> dict[str, Any]:
        return hide_home(self.model_dump(mode="json", exclude_defaults=True))

    def write(self, folder: Path) -> None:
        write_json(folder / self.file_name, self.entries())


def refuse_existing(path: Path, advice: str = "Choose another name.") -> None:
    """A folder that is empty but for its lock may be filled."""
    if path.exists() and (not path.is_dir() or any(entry.name != LOCK for entry in path.iterdir())):
        raise InputError(f"{path} already exists, and nothing is ever overwritten. {advice}")


def unused_path(parent: Path, name: str, suffix: str = "") -> Path:
    """The name, or else the name with a number, that no file has."""
    candidates = (f"{name}-{copy}{suffix}" if copy > 1 else name + suffix for copy in itertools.count(1))
    return next(parent / candidate for candidate in candidates if not os.path.lexists(parent / candidate))


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A draft beside `folder` that takes its name on success. On failure it is removed."""
    refuse_existing(folder)
    folder = folder.resolve()
    draft = folder.with_name(f"{folder.name}.{secrets.token_hex(4)}.partial")
    draft.mkdir(parents=True)
    try:
        yield draft
        refuse_existing(folder)
        if folder.exists():  # It may be a shell's working directory, or a mount.
            for path in list(draft.iterdir()):
                shutil.move(path, folder)
            draft.rmdir()
        else:
            draft.rename(folder)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise


def read_files(folder: Path) -> Files:
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def write_files(folder: Path, files: Files) -> None:
    with new_folder(folder) as draft:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            write_file(draft / name, content)

"""Writes paths for files that users share, which must not name their home folder."""

import os
import re
from pathlib import Path


def without_home(text: str) -> str:
    """The text with `~` in place of the home folder."""
    for home in {Path.home(), Path.home().resolve()} - {Path(Path.home().anchor)}:
        text = re.sub(rf"(?<![\w.-]){re.escape(str(home))}(?![\w-]|\.\w)", "~", text)
    return text


def path_from(folder: Path, path: Path) -> str:
    """The way from a folder to a path. `follow` reads it."""
    folder, path, home = folder.resolve(), path.resolve(), Path.home().resolve()
    if path.is_relative_to(home) and not folder.is_relative_to(home):
        return Path("~", path.relative_to(home)).as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def follow(folder: Path, way: str) -> Path:
    return (Path.home() / way[2:] if way.startswith("~/") else folder / way).resolve()

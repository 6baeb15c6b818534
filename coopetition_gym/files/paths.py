"""Writes paths for files that users share, which must not name their home folder."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

HOME = "<home>"
"""Stands for the home folder in a file that is read again, as one of a trainer's options may be a path."""


def hide_home(content: dict[str, Any]) -> dict[str, Any]:
    return dict(each_text(content, lambda text: without_home(text, HOME)))


def restore_home(content: dict[str, Any]) -> dict[str, Any]:
    home = str(Path.home())
    return dict(each_text(content, lambda text: text.replace(HOME, home)))


def without_home(text: str, mark: str = "~") -> str:
    """The text with a mark in place of the home folder."""
    if os.sep not in text:
        return text
    for home in {Path.home(), Path.home().resolve()} - {Path(Path.home().anchor)}:
        text = re.sub(rf"(?<![\w.-]){re.escape(str(home))}(?![\w-]|\.\w)", mark, text)
    return text


def each_text(value: Any, change: Callable[[str], Any], keys: bool = True) -> Any:
    """JSON values, with a change made to every text among them. With `keys` false, those of dicts are left alone."""
    if isinstance(value, dict):
        return {each_text(key, change) if keys else key: each_text(item, change, keys) for key, item in value.items()}
    if isinstance(value, list):
        return [each_text(item, change, keys) for item in value]
    return change(value) if isinstance(value, str) else value


def path_from(folder: Path, path: Path) -> str:
    """The way from a folder to a path. `follow` reads it."""
    folder, path, home = folder.resolve(), path.resolve(), Path.home().resolve()
    if path.is_relative_to(home) and not folder.is_relative_to(home):
        return Path("~", path.relative_to(home)).as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def follow(folder: Path, way: str) -> Path:
    return (Path.home() / way[2:] if way.startswith("~/") else folder / way).resolve()

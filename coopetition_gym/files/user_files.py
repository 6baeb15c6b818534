"""Reads the files that users write, within limits."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from coopgym_core import InputError

LARGEST_FILE = 10_000_000
MOST_VALUES, DEEPEST_NESTING = 200_000, 30


class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Refuses a repeated key, and reads 1e-3 as a number and 050 as fifty."""

    def construct_decimal(self, node: yaml.ScalarNode) -> Any:
        if ":" in node.value:  # YAML 1.1 would read 1:30 as ninety.
            return node.value
        return int(node.value) if node.value.lstrip("+-").isdigit() else self.construct_yaml_int(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value!r} is repeated", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


Loader.add_constructor("tag:yaml.org,2002:int", Loader.construct_decimal)
Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), "-+0123456789")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > LARGEST_FILE:
        raise InputError(f"{path} is over the limit of 10 MB.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f'{path}, line {line}: this is not UTF-8. Save it as UTF-8 ("CSV UTF-8" in Excel).') from None


def read_yaml(path: Path) -> dict[str, Any]:
    content = parse_yaml(read_text(path), str(path))
    if not isinstance(content, dict):
        raise InputError(f"{path} must consist of `key: value` lines.")
    return content


def parse_yaml(text: str, origin: str) -> Any:
    try:
        _refuse_unbounded(text, origin)
        return yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        if error.problem_mark is None:
            raise InputError(f"{origin}: {error.problem}.") from None
        line = error.problem_mark.line
        excerpt = "".join(text.splitlines()[line : line + 1])[:60]  # Its repr shows tabs and no-break spaces.
        raise InputError(f"{origin}, line {line + 1}: {error.problem}, in {excerpt!r}.") from None
    except InputError:
        raise
    except (KeyError, AttributeError, IndexError):  # PyYAML raises these for the likes of `!!bool x`.
        raise InputError(f"{origin} has a value that does not fit its !! tag.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{origin} cannot be read as YAML in UTF-8: {str(error).splitlines()[0]}.") from None


def _refuse_unbounded(text: str, origin: str) -> None:
    """Measure what the aliases stand for, without expanding them."""
    count = 0
    anchored: dict[str | None, tuple[int, int]] = {}  # The number of values under each anchor, and their depth.
    opened: list[_OpenCollection] = []
    for event in yaml.parse(text, Loader):
        size, depth = 1, 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append(_OpenCollection(event.anchor, count))
            anchored[event.anchor] = (MOST_VALUES, 0)  # An alias inside its own anchor would never end.
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = opened.pop()
            depth = closed.depth + 1
            anchored[closed.anchor] = (count - closed.values_before, depth)
        elif isinstance(event, yaml.AliasEvent):
            size, depth = anchored.get(event.anchor, (1, 0))
        count += size
        if opened:
            opened[-1].depth = max(opened[-1].depth, depth)
        if count > MOST_VALUES or len(opened) + depth > DEEPEST_NESTING:
            raise InputError(f"{origin} expands to over {MOST_VALUES:,} values, or nests over {DEEPEST_NESTING} deep.")


@dataclass
class _OpenCollection:
    anchor: str | None
    values_before: int
    depth: int = 0

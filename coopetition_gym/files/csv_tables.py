"""Reads a CSV table as a spreadsheet saves it, and writes one that is safe to open there."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coopetition_gym.files.names import folded
from coopetition_gym.files.storage import write_file
from coopetition_gym.files.user_files import read_text
from coopgym_core import InputError

DELIMITERS = "\t;|,"
"""In the order of preference, for a header that has several."""


@dataclass(frozen=True)
class Table:
    """`rows` are by line number, and have a cell for each name in the `header`. Empty rows are left out."""

    header: list[str]
    rows: dict[int, list[str]]
    delimiter: str


def read_table(path: Path, columns: Sequence[str]) -> Table:
    """The header is the first line that names the columns, and lines above it are titles."""
    lines = io.StringIO(read_text(path), newline=None).readlines() or [""]
    titles = lines.index(min(lines[:100], key=lambda text: len(_lacking(text, columns))))
    if lacking := _lacking(lines[titles], columns):
        raise InputError(f"{path}, line {titles + 1}: The header lacks {', '.join(lacking)}.")
    sniffer, rows, line = csv.Sniffer(), {}, titles + 1
    sniffer.preferred = list(DELIMITERS)
    try:
        delimiter = sniffer.sniff(lines[titles][:1000], DELIMITERS).delimiter
        reader = csv.reader(lines[titles:], delimiter=delimiter, skipinitialspace=True, strict=True)
        header = list(map(folded, next(reader)))
        if unclear := [column for column in columns if header.count(column) != 1]:
            raise csv.Error(f"it must have {unclear[0]} once, as a cell of its own")
        width, line = max(k for k, name in enumerate(header, 1) if name), titles + reader.line_num + 1
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells[width:]):
                raise csv.Error(f"it has more cells than the header. Put quotes around any with {delimiter!r}")
            if any(cells) and list(map(folded, cells)) != header:
                rows[line] = (cells + [""] * width)[:width]
            line = titles + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: The row or its quotes cannot be read: {error}.") from None
    return Table(header[:width], rows, delimiter)


def _lacking(text: str, columns: Sequence[str]) -> list[str]:
    names = {folded(cell).strip('"') for cell in re.split(f"[{DELIMITERS}]", text)}
    return [column for column in columns if column not in names]


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in (header, *rows))
    write_file(path, text.getvalue())


def _as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

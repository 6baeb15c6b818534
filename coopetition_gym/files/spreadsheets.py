"""Writes CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from coopetition_gym.files.storage import write_file


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in (header, *rows))
    write_file(path, text.getvalue())


def _as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

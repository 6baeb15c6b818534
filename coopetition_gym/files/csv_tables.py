"""Reads a CSV table as a spreadsheet saves it."""

import csv
import io
import itertools
import math
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from coopetition_gym.files.names import folded
from coopetition_gym.files.user_files import read_text
from coopgym_core import InputError

Row = dict[str, str]
DELIMITERS, LAST_HEADER_LINE = ",;\t|", 100
NUMBER = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?)\s*(%?)")
SPLIT_NUMBER = re.compile(r"\d+,\d+\s*%?")
MAYBE_THOUSANDS = re.compile(r"\+?[1-9]\d{0,2}([.,])\d{3}")


class Table:
    """`rows` has the wanted columns of each row below the header, by line number. Empty rows are left out."""

    def __init__(self, path: Path, columns: Sequence[str], numeric: Mapping[str, float]) -> None:
        """`numeric` has the largest value of each column of numbers."""
        self.path, self._columns = path, columns
        lines = io.StringIO(read_text(path), newline=None)
        header_line, delimiter, header = self._find_header(lines)
        records = dict(self._read_records(lines, header_line, delimiter, header))
        self.rows = {line: _by_column(header, cells, columns) for line, cells in records.items()}
        cells = (row[column] for row in self.rows.values() for column in numeric)
        marks = {mark for cell in cells if not MAYBE_THOUSANDS.fullmatch(cell) for mark in ".," if mark in cell}
        self._decimal_marks = marks or ({"."} if delimiter == "," else set())
        if delimiter == ",":
            self._refuse_split_numbers(records, header, numeric)

    @contextmanager
    def blaming(self, line: int) -> Iterator[None]:
        """Puts the file and the line in front of an error."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}, line {line}: {error}") from None

    def number(self, row: Row, column: str) -> float:
        """From 0.85, 0,85 or 85%."""
        cell = row[column]
        if not NUMBER.fullmatch(cell):
            raise InputError(f"The {column} is {reprlib.repr(cell) if cell else 'empty'}. Write a number, as in 0.85.")
        if (grouped := MAYBE_THOUSANDS.fullmatch(cell)) and self._decimal_marks != {grouped[1]}:
            whole = cell.replace(grouped[1], "")
            raise InputError(f"The {column} {cell} is ambiguous. Write {whole} for thousands, or {cell}0 for decimals.")
        return _as_number(cell)

    def _find_header(self, lines: Iterator[str]) -> tuple[int, str, list[str]]:
        """The first line that names all the columns. Lines above it are titles."""
        nearest_line, fewest_missing = 1, list(self._columns)
        for line, text in enumerate(itertools.islice(lines, LAST_HEADER_LINE), 1):
            for delimiter in DELIMITERS:
                header = [folded(cell).strip('"') for cell in _split(text, delimiter)]
                missing = [column for column in self._columns if column not in header]
                if not missing:
                    return line, delimiter, header
                if len(missing) < len(fewest_missing):
                    nearest_line, fewest_missing = line, missing
        raise InputError(
            f"{self.path}, line {nearest_line}: The header lacks {', '.join(fewest_missing)}. "
            f"It must be a CSV file in UTF-8 with the columns {', '.join(self._columns)}."
        )

    def _refuse_split_numbers(
        self, records: Mapping[int, list[str]], header: list[str], numeric: Mapping[str, float]
    ) -> None:
        """A decimal comma without quotes splits its number, and an extra column would swallow the last part."""
        counts = {line: sum(bool(NUMBER.fullmatch(cell)) for cell in cells) for line, cells in records.items()}
        with_points = (line for line, row in self.rows.items() if any("." in row[column] for column in numeric))
        usual_count = max(map(counts.__getitem__, with_points), default=0)
        for line, cells in records.items():
            if counts[line] <= usual_count:  # A row with decimal points has as many numbers, so none was split.
                continue
            for at in map(header.index, numeric):
                joined = ",".join(cells[at : at + 2])
                if at + 1 < len(cells) and SPLIT_NUMBER.fullmatch(joined):
                    mended = _by_column(header, [*cells[:at], joined, *cells[at + 2 :]], numeric)
                    if all(_as_number(mended[column]) <= largest for column, largest in numeric.items()):
                        raise InputError(
                            f"{self.path}, line {line}: {joined} may be one number or two cells. Write the "
                            f"{header[at]} with a decimal point, as {joined.replace(',', '.')} or {cells[at]}.0."
                        )

    def _read_records(
        self, lines: Iterator[str], header_line: int, delimiter: str, header: list[str]
    ) -> Iterator[tuple[int, list[str]]]:
        if repeated := [column for column in self._columns if header.count(column) > 1]:
            raise InputError(f"{self.path}, line {header_line}: The header has {repeated[0]} twice.")
        width = max(k for k, name in enumerate(header, 1) if name)
        reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), header_line + 1
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                if any(cells[width:]):
                    raise csv.Error(f"it has more cells than the header. Put quotes around any with {delimiter!r}")
                if any(cells) and list(map(folded, cells)) != header:
                    yield line, cells
                line = header_line + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.path}, line {line}: The row or its quotes cannot be read: {error}.") from None


def _split(text: str, delimiter: str) -> list[str]:
    return next(csv.reader([text[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])


def _by_column(header: list[str], cells: list[str], columns: Iterable[str]) -> Row:
    named = dict(zip(header, cells, strict=False))
    return {column: named.get(column, "") for column in columns}


def _as_number(cell: str) -> float:
    """NaN if the cell holds no number."""
    parts = NUMBER.fullmatch(cell)
    return float(parts[1].replace(",", ".")) / (100 if parts[2] else 1) if parts else math.nan

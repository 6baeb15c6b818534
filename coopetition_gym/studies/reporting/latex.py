"""A report's tables for a paper. Each is a `tabular` that needs the booktabs package."""

from collections.abc import Mapping, Sequence

from coopetition_gym.studies.reporting.columns import Column, columns_of
from coopetition_gym.studies.reporting.runs import Row

NAMED_SYMBOLS = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater",
    "|": "textbar",
}  # fmt: skip
ESCAPES = str.maketrans(
    {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}
    | {symbol: f"\\{name}{{}}" for symbol, name in NAMED_SYMBOLS.items()}
    | {symbol: f"{{{symbol}}}" for symbol in "[]*"}  # At the start of a row, these would be read as options of \\.
    | {"−": "$-$", "–": "--"}
)


def escaped(text: str) -> str:
    """Users' labels stay text."""
    return " ".join(text.split()).translate(ESCAPES)


def estimates_table(entries: Sequence[Row], labels: Mapping[str, str], title: str) -> str:
    """`labels` has the heading of each key that names an entry."""
    columns = columns_of(entries)
    header = [*labels.values(), *(column.heading for column in columns)]
    rows = [
        [*(escaped(entry[key]) for key in labels), *(_cell(column, entry[column.measure]) for column in columns)]
        for entry in entries
    ]
    return _tabular(title, "l" * len(labels) + "r" * len(columns), header, rows)


def partners_table(shares: Mapping[str, Mapping[str, float]], title: str) -> str:
    partners, column = list(next(iter(shares.values()))), Column("share_of_best", "")
    rows = [
        [escaped(player), *(escaped(column.write(own[name])) for name in partners)] for player, own in shares.items()
    ]
    return _tabular(title, "l" + "r" * len(partners), ["Player", *partners], rows)


def _cell(column: Column, found: Row) -> str:
    centre, low, high = (escaped(column.write(found[part])) for part in ("iqm", "low", "high"))
    return centre if found["low"] is None else f"{centre} {{\\scriptsize [{low}, {high}]}}"


def _tabular(title: str, alignment: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    first, *others = (" & ".join(cells) + r" \\" for cells in (map(escaped, header), *rows))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", first, r"\midrule", *others, r"\bottomrule"]
    return "\n".join([f"% {escaped(title)}", *lines, r"\end{tabular}", ""])

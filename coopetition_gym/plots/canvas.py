"""Makes and saves figures without a screen and without Matplotlib's global state."""

import io
from pathlib import Path
from typing import Any

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.text import Text

from coopetition_gym.files.storage import StrPath, refuse_existing, write_file
from coopgym_core import unknown

REFERENCE_LINES = {
    "best_constant": ("best common constant", "tab:green", "--"),
    "constant_50": ("constant 50%", "tab:orange", "-."),
    "random": ("random play", "0.5", ":"),
}


def new_figure(title: str, rows: int = 1, columns: int = 1, size: tuple[float, float] = (8, 4.5)) -> tuple[Figure, Any]:
    """The figure, and its axes in a flat list."""
    figure = Figure(figsize=size, dpi=120, layout="constrained")
    figure.suptitle(title)
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def as_bytes(figure: Figure, kind: str) -> bytes:
    if kind not in FigureCanvasBase.get_supported_filetypes():
        raise unknown("picture format", kind, ("png", "svg", "pdf"))
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # Dollar signs in users' names stay text.
    picture = io.BytesIO()
    figure.savefig(picture, format=kind)
    return picture.getvalue()


def save(figure: Figure, path: StrPath) -> None:
    refuse_existing(Path(path))
    write_file(Path(path), as_bytes(figure, Path(path).suffix[1:].lower() or "png"))

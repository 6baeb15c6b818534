"""Figures. They need the viz extra, so they are imported on first use."""

from typing import Any

from coopgym_core import Adapter


def plot(target: str) -> Any:
    """The function "module:name" of this package."""
    return Adapter("Plotting", f"{__name__}.{target}", extra="viz").load()

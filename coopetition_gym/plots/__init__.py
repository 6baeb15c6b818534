"""Figures. They need the viz extra, so import them only where one is drawn."""

from coopgym_core.errors import needs_extra

with needs_extra("viz", "Plotting"):
    import matplotlib  # noqa: F401

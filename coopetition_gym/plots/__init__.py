"""Figures. They need the viz extra."""

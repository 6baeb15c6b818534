"""Two firms."""

"""Teams that share their output (TR-3)."""

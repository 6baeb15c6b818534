"""Compiles rules and steps batches of games: the only code that knows Numba."""

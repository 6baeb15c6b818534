"""Compiles rules and steps batches of games. It is the only code that knows Numba, or how a batch lies in memory.

`rule_games` holds a batch and calls the loops in `kernels`. `compiler` binds an environment's rules into them, with
`tracing` to find what the rules use. `lanes`, `elementary` and `numba_internals` make the result use vector
instructions, and are imported only when a batch is built. `threads` shares a large batch among the cores.
"""

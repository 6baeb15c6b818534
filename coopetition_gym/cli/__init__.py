"""The `coopgym` command. Each module in `commands` adds to it."""

import atexit
import gc
import io
import pkgutil
import sys
from importlib import import_module

from coopetition_gym.cli import commands
from coopetition_gym.cli.shared import app, plain_errors


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # Torch, Numba and Matplotlib make so many objects that looking for garbage among them would take a second.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal has Greek letters.
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}")
    with plain_errors():
        app(arguments, prog_name="coopgym")

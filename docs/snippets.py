"""Turns the `python` and `bash` blocks of a page into one program, for the tests and for the tutorial's pictures."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path

BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.S | re.M)
PRELUDE = """
from coopetition_gym.cli import main as _main

def _coopgym(*arguments):
    print("$ coopgym", *arguments)
    try:
        _main(list(arguments))
    except SystemExit as ending:
        assert not ending.code, (arguments, ending.code)
"""


def program(page: Path, edit_command: Callable[[list[str]], list[str]] = list) -> str:
    """The blocks in order, or "" if there are none. `edit_command` may change the arguments of each `coopgym`."""
    parts = []
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            parts.append(block)
            continue
        lines = block.replace("\\\n", " ").splitlines()
        for command, *arguments in filter(None, (shlex.split(line, comments=True) for line in lines)):
            if command != "coopgym":
                raise ValueError(f"{page.name}: a bash block holds only coopgym commands. Use sh for {command}.")
            parts.append(f"_coopgym(*{edit_command(arguments)})")
    return "\n".join([PRELUDE, *parts]) if parts else ""

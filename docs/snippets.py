"""Turns the `python` and `bash` blocks of a page into one program, for the tests and for the tutorial's pictures."""

import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
FILE_NAME = re.compile(r"# Save this as (\S+)\n")
PRELUDE = """
from pathlib import Path as _Path
from coopetition_gym.cli import main as _main

def _coopgym(*arguments):
    print("$ coopgym", *arguments)
    try:
        _main(list(arguments))
    except SystemExit as ending:
        assert not ending.code, (arguments, ending.code)
"""


def program(page: Path, edit_command: Callable[[list[str]], list[str]] = list) -> str:
    """The blocks in order, or "" if there are none. `edit_command` may change the arguments of each `coopgym`.

    A block of any language that starts with "# Save this as NAME" is written to that file, and not run.
    """
    parts = []
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if file := FILE_NAME.match(block):
            parts.append(f"_Path({file[1]!r}).write_text({block!r}, 'utf-8')")
        elif language == "python":
            parts.append(block)
        elif language == "bash":
            parts += [f"_coopgym(*{edit_command(arguments)})" for arguments in commands(block)]
    return "\n".join([PRELUDE, *parts]) if parts else ""


def commands(block: str) -> Iterator[list[str]]:
    lines = block.replace("\\\n", " ").splitlines()
    for command, *arguments in filter(None, (shlex.split(line, comments=True) for line in lines)):
        if command != "coopgym":
            raise ValueError(f"A bash block holds only coopgym commands. Use an sh block for {command}.")
        yield arguments

"""Pieces of Markdown."""

from collections.abc import Iterable
from typing import Any

NOTICE = "<!-- Written by docs/generate.py. Edit docs/generator/ or the environment, not this page. -->"


def page(parts: Iterable[str]) -> str:
    return "\n\n".join(part.strip("\n") for part in (NOTICE, *parts)) + "\n"


def table(columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    header = list(columns)
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines)


def fenced(language: str, text: str) -> str:
    return f"```{language}\n{text}\n```"

"""Fills the API reference from the docstrings.

A page asks for them with a comment, which a git host hides: `<!-- docstrings of MODULE -->` stands for whatever the
module exports and the page has not yet shown, and `<!-- docstrings of MODULE: NAME NAME -->` for those names.
"""

import inspect
import re
from functools import partial
from importlib import import_module

from sphinx.application import Sphinx

REQUEST = re.compile(r"^<!-- docstrings of ([\w.]+):?(.*?) -->$", re.M)
PYDANTIC_MEMBERS = "model_config, model_post_init"


def directives(request: re.Match[str], documented: set[object]) -> str:
    """The autodoc directives for a request. `documented` has what the page has shown so far."""
    module = import_module(request[1])
    lines = ["```{eval-rst}", f".. currentmodule:: {module.__name__}", ""]
    for name in request[2].split() or module.__all__:
        exported = getattr(module, name)
        is_ours = getattr(exported, "__module__", "").startswith(("coopgym_", "coopetition_gym"))
        if not is_ours or exported in documented:
            continue
        documented.add(exported)
        if inspect.isclass(exported):
            lines += [f".. autoclass:: {name}", "   :members:", f"   :exclude-members: {PYDANTIC_MEMBERS}", ""]
        elif inspect.isfunction(exported):
            lines += [f".. autofunction:: {name}", ""]
    return "\n".join([*lines, "```"])


def expand_requests(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = REQUEST.sub(partial(directives, documented=set()), source[0])


def hide_internal_constructors(app: Sphinx, kind: str, name: str, value: object, *_: object) -> tuple[str, None] | None:
    """Users are handed objects such as a `Job`, whose constructors only list private state."""
    return ("", None) if kind == "class" and "<factory>" in str(inspect.signature(value.__init__)) else None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-signature", hide_internal_constructors)
    app.connect("source-read", expand_requests)

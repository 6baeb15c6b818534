"""Writes a new plugin package from the files in `template`."""

import keyword
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from coopetition_gym.files.storage import StrPath, new_folder, refuse_existing
from coopgym_core import InputError, plugins

TEMPLATE = Path(__file__).with_name("template")


def new_plugin(folder: StrPath) -> str:
    """Write an installable package named after the folder, and return its environment's id."""
    folder = Path(folder)
    refuse_existing(folder)
    words = re.findall(r"[A-Za-z0-9]+", folder.resolve().name)
    if not words or not words[0][0].isalpha():
        words.insert(0, "game")
    name = "".join(word[0].upper() + word[1:] for word in words)
    module = "_".join(["coopgym", *(word.lower() for word in words if word.lower() != "coopgym")])
    if f"{name}-v0" in plugins.names("environment") or keyword.iskeyword(name) or find_spec(module):
        raise InputError(f"{name}-v0 or the module {module} is taken. Give the folder another name.")
    names = {"name": name, "module": module, "distribution": module.replace("_", "-")}
    with new_folder(folder) as draft:
        for source in TEMPLATE.rglob("*.in"):
            target = draft / str(source.relative_to(TEMPLATE).with_suffix("")).replace("MODULE", module)
            target.parent.mkdir(exist_ok=True)
            target.write_text(Template(source.read_text("utf-8")).substitute(names), "utf-8")
    return f"{name}-v0"

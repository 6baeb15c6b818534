"""Writes a new plugin package from the files in `templates`."""

import keyword
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from coopetition_gym.files.storage import StrPath, new_folder, refuse_existing
from coopgym_core import InputError, plugins, unknown

TEMPLATES = Path(__file__).with_name("templates")
KINDS = ("environment", "policy", "trainer")


def new_plugin(folder: StrPath, kind: str = "environment") -> str:
    """Write an installable package that is named after the folder. Returns the name of what it offers."""
    if kind not in KINDS:
        raise unknown("kind of plugin", kind, KINDS)
    folder = Path(folder)
    refuse_existing(folder)
    words = re.findall(r"[A-Za-z0-9]+", folder.resolve().name)
    if not words or not words[0][0].isalpha():
        words.insert(0, "my")
    class_name = "".join(word[0].upper() + word[1:] for word in words)
    module = "_".join(["coopgym", *(word.lower() for word in words if word.lower() != "coopgym")])
    offered = f"{class_name}-v0" if kind == "environment" else "-".join(words).lower()
    if offered in plugins.names(kind) or keyword.iskeyword(class_name) or find_spec(module):
        raise InputError(f"{offered} or the module {module} is taken. Give the folder another name.")

    names = {
        "kind": kind,
        "name": class_name,
        "offered": offered,
        "module": module,
        "distribution": module.replace("_", "-"),
        "requirement": "coopetition-gym[viz]" if kind == "trainer" else "coopetition-gym",
    }
    sources = {source: source.relative_to(TEMPLATES / kind) for source in (TEMPLATES / kind).rglob("*.in")}
    sources[TEMPLATES / "pyproject.toml.in"] = Path("pyproject.toml.in")
    with new_folder(folder) as draft:
        for source, place in sources.items():
            target = draft / str(place.with_suffix("")).replace("MODULE", module)
            target.parent.mkdir(exist_ok=True)
            target.write_text(Template(source.read_text("utf-8")).substitute(names), "utf-8")
    return offered

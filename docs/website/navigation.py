"""Makes the navigation from the table under the README's "Manual" heading, so that the pages are listed only once.

A page that the table leaves out is in no toctree, which fails a strict build.
"""

import re
import shutil

from sphinx.application import Sphinx

CATALOGUE = "docs/environments/README"


def toctree(entries: list[str], *options: str) -> str:
    return "\n".join(["", "```{toctree}", ":hidden:", *options, *entries, "```", ""])


def add_toctrees(app: Sphinx, page: str, source: list[str]) -> None:
    if page == app.config.root_doc:
        manual = source[0].partition("\n## Manual\n")[2].partition("\n## ")[0]
        for part, cell in re.findall(r"^\| (.+?) \| (.*\]\(.*) \|$", manual, re.M):
            entries = [f"{title} <{path}>" for title, path in re.findall(r"\[(.+?)\]\((.+?)\.md\)", cell)]
            source[0] += toctree(entries, f":caption: {part}")
    elif page == CATALOGUE:
        source[0] += toctree(["*"], ":glob:")


def write_index(app: Sphinx, error: Exception | None) -> None:
    """Browsers and web servers look for index.html."""
    if not error:
        shutil.copy(app.outdir / f"{app.config.root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_toctrees)
    app.connect("build-finished", write_index)

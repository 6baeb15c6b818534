"""Sphinx's settings for the site. Build it from the repository's root with `sphinx-build -W -c docs . site`."""

import sys
from importlib import metadata
from pathlib import Path

from pygments.lexers.special import TextLexer
from sphinx.highlighting import lexers

sys.path.insert(0, str(Path(__file__).parent))

project = html_title = "Coopetition-Gym"
release = metadata.version("coopetition-gym")
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "website.mathml",
    "website.navigation",
    "website.reference",
    "website.results",
]

# The sources are the Markdown files as a git host shows them, with the README as the front page.
root_doc = "README"
include_patterns = ["*.md", "docs/**"]
exclude_patterns = [".*", "site", "runs"]

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_dmath_allow_space = myst_dmath_allow_digits = False
myst_heading_anchors = 4
lexers["csv"] = TextLexer()  # Git hosts know this language, and Pygments does not.

default_role = "code"  # Docstrings mark code with single backticks, as Markdown does.
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
napoleon_use_ivar = python_use_unqualified_type_names = True
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_math_renderer = "mathml"
html_static_path = ["website/static"]
html_css_files = ["site.css"]
html_js_files = [("finder.js", {"defer": "defer"})]
html_copy_source = html_show_copyright = html_show_sphinx = False
copybutton_exclude = ".linenos, .gp, .go"

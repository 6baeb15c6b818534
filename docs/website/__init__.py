"""The Sphinx extensions that make a site of plain Markdown pages."""

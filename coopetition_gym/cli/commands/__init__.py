"""The subcommands. They import what is slow only when they run."""

"""The functions that make an environment for each API and framework."""

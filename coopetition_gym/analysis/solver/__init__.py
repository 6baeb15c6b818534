"""The numerical methods behind `solve`. They work in shares: 0 and 1 are the bounds of an action axis."""

"""Alliances with institutions: contracts and ratings."""

"""Policies that are not scripted: trained networks, functions and text players."""

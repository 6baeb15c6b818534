"""Agents that answer how others have behaved (TR-4)."""

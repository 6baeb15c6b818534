"""Copies of ppo.py and sac.py that users made before the job kept the curve's statistics import them from here."""

from coopetition_gym import PlayStatistics

__all__ = ["PlayStatistics"]

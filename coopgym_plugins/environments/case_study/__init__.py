"""Games calibrated on real alliances."""

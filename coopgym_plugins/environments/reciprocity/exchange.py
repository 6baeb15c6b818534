"""What the reciprocity games share: an alliance whose members answer each other's recent behaviour."""

from coopgym_core.dynamics import (
    ReciprocityKeywords,
    add_reciprocity,
    create_value,
    integrate_utility,
    move_reciprocity,
    move_trust,
    read_signals,
)
from coopgym_plugins.environments.alliance import CLOSE, Alliance

PAY = (read_signals, move_trust, create_value)
RECIPROCATE = (integrate_utility, add_reciprocity, move_reciprocity, *CLOSE)


class Exchange(ReciprocityKeywords, Alliance):
    category = "reciprocity"
    rules = [*PAY, *RECIPROCATE]
    deterministic = True
    defaults = dict(baseline_share=0.3)

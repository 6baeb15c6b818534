"""The strangers beside whom a policy is scored in a hard game. No trainer sees them."""

from pathlib import Path

TRAINED = Path(__file__).with_name("trained")
"""A folder for each game, with a folder for each policy. benchmarks/train_partners.py writes them."""


def held_out(game: str, *, cooperation: float, defection: float) -> dict[str, str]:
    """A game's partners by name, from the shares of the endowment with which one cooperates and defects in it."""
    shares = f"share={cooperation},low={defection}"
    scripted = {
        "cooperator": f"constant:{cooperation}",
        "free-rider": f"constant:{defection}",
        "strict-reciprocator": f"reciprocator:{shares},tolerance=0.055,rounds=8",
        "forgiving-reciprocator": f"reciprocator:{shares},tolerance=0.07,rounds=2",
        "turncoat": f"late-defector:{shares},defect_from=0.5",
    }
    return scripted | {folder.name: str(folder) for folder in sorted(TRAINED.glob(f"{game}/*"))}

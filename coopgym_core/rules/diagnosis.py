"""Finds the rule behind a number that is not finite."""

from collections.abc import Sequence

import numpy as np

from coopgym_core.errors import PluginError
from coopgym_core.rules.rule import Rule
from coopgym_core.state.record import Array, Description, as_rows


def not_finite_error(rules: Sequence[Rule], description: Description, records: Array) -> PluginError:
    """The error for a batch in which some game's rewards have just turned NaN or infinite.

    That game's spoilt numbers are put back to their start, and its round is played again in Python, rule by rule.
    """
    game = records[~np.isfinite(records["rewards"]).all(axis=1)][:1].copy()
    spoilt = _not_finite(game, description)
    where = f"in round {game['step'][0]:.0f}, after the investments {game['actions'][0].round(3).tolist()}"
    numbers, at_start = as_rows(game)[:, :-1], as_rows(description.initial_records())[:1, :-1]
    np.copyto(numbers, at_start, where=~np.isfinite(numbers))
    culprit = "A rule"
    for each in rules:
        if each.when != "reset" and _spoils(each, game, description):
            culprit, spoilt = f"The rule {each.name}", _not_finite(game, description) or spoilt
            break
    return PluginError(
        f"{culprit} of {description.env_id} makes {', '.join(spoilt)} NaN or infinite {where}. "
        "Look for a 0 / 0, or for the logarithm or the root of a number that can fall to 0 or below."
    )


def _spoils(rule: Rule, game: Array, description: Description) -> bool:
    try:
        with np.errstate(all="ignore"):
            rule(game[0])
    except (ArithmeticError, ValueError):  # Python raises these where compiled code gives NaN.
        return True
    return bool(_not_finite(game, description))


def _not_finite(game: Array, description: Description) -> list[str]:
    """The fields that are not finite, apart from those that may start so."""
    fields = description.fields.items()
    return [name for name, field in fields if np.isfinite(field.start).all() and not np.isfinite(game[name]).all()]

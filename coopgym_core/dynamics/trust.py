"""Trust and reputation damage (TR-2)."""

from math import tanh

from coopgym_core.keywords import NonNegative, Share, keyword
from coopgym_core.rule_environment import RuleEnvironment
from coopgym_core.rules import rule
from coopgym_core.state import Field, Game


class TrustKeywords(RuleEnvironment):
    lambda_plus: Share = keyword("λ⁺: how fast trust grows.", 0.10)
    lambda_minus: Share = keyword("λ⁻: how fast trust erodes.", 0.30)
    mu_R: Share = keyword("μ: how much a violation damages reputation.", 0.60)
    delta_R: Share = keyword("δ: how fast damage fades.", 0.03)
    xi: NonNegative = keyword("ξ: how much dependence speeds the erosion of trust.", 0.50)
    kappa: NonNegative = keyword("κ: how sharply a departure from the baseline is felt.", 1.0)
    initial_trust: Share = keyword("T₀: the trust at reset.", 0.5)
    initial_reputation_damage: Share = keyword("R₀: the damage at reset.", 0.0)
    trust_enabled: bool = keyword("If false, trust stays at 1 and damage at 0.", True)
    collapse_threshold: Share = keyword("The episode terminates when the watched trust is below this.", 0.0)


@rule(Field("signals", "s: how each last action compared with what was expected.", "agent"))
def read_signals(game: Game) -> None:
    for j in range(len(game.actions)):
        game.signals[j] = tanh(game.kappa * (game.actions[j] - game.baselines[j]))


def move_pair(game: Game, i: int, j: int) -> None:
    """Move i's trust in j, and j's damage in i's eyes. One of `kindness` and `violation` is 0."""
    signal, trust, damage = game.signals[j], game.trust[i, j], game.damage[i, j]
    kindness = max(signal, 0.0)
    violation = kindness - signal
    growth = game.lambda_plus * kindness * max(0.0, 1 - damage - trust)
    erosion = game.lambda_minus * violation * trust * (1 + game.xi * game.interdependence[i, j])
    game.trust[i, j] = min(max(trust + growth - erosion, 0.0), 1 - damage)
    game.damage[i, j] = damage + game.mu_R * violation * (1 - damage) - game.delta_R * damage * (signal >= 0)


@rule()
def move_trust(game: Game) -> None:
    if game.trust_enabled:
        for i in range(len(game.actions)):
            for j in range(len(game.actions)):
                move_pair(game, i, j)
            game.trust[i, i], game.damage[i, i] = 1.0, 0.0  # Faster than skipping the diagonal.


def end_on_collapse(game: Game, watched_trust: float) -> None:
    if watched_trust < game.collapse_threshold:
        game.terminated = True


@rule()
def watch_mean_trust(game: Game) -> None:
    end_on_collapse(game, game.mean_trust)

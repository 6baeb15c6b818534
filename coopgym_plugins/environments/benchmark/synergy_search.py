from collections.abc import Iterator
from math import log

from coopgym_core import HIDDEN, PUBLIC, Field, Game, NonNegative, Settings, keyword, rule, uniform
from coopgym_core.dynamics import integrate_utility, mean, move_trust, read_signals
from coopgym_plugins.environments.alliance import CLOSE, Alliance

HIGH_SYNERGY, VARIANCE_WINDOW = 0.6, 10


def largest_reward(p: Settings) -> float:
    value = p.theta * log(max(p.endowments.sum(), 1)) * (1 + p.gamma_range[1])
    return float((p.endowments.max() + value) * (1 + p.interdependence.max()))


LAST_REWARDS = Field(
    "last_rewards", "Both last rewards, which reveal γ.", "agent", low=0, high=largest_reward, seen=PUBLIC
)


@rule(
    Field("true_gamma", "γ.", low=0, high=lambda p: max(1, p.gamma_range[1]),
          seen=lambda p: PUBLIC if p.reveal_gamma_in_obs else HIDDEN, info=float),
    Field("gamma_type", "Whether γ is above 0.6.", info=("low_synergy", "high_synergy")),
    when="reset",
)  # fmt: skip
def draw_gamma(game: Game) -> None:
    lowest, highest = game.gamma_range[0], game.gamma_range[1]
    game.true_gamma = lowest + (highest - lowest) * uniform(game)
    game.gamma_type = game.true_gamma > HIGH_SYNERGY


@rule(when="both")
def share_whole_value(game: Game) -> None:
    a, e = game.actions, game.endowments
    game.total_value = game.theta * log(max(a[0] + a[1], 1.0)) * (1 + game.true_gamma * min(a[0] / e[0], a[1] / e[1]))
    for i in range(2):
        game.payoffs[i] = e[i] - a[i] + game.total_value


@rule(
    Field("cumulative_rewards", "Each agent's return so far.", "agent", info=float),
    Field("reward_variance", "The variance of the mean reward over the last 10 rounds.", info=float),
    Field("recent_rewards", "The last mean rewards, in a ring.", length=VARIANCE_WINDOW),
)
def record_rewards(game: Game) -> None:
    for i in range(2):
        game.last_rewards[i] = game.rewards[i]
        game.cumulative_rewards[i] += game.rewards[i]
    game.recent_rewards[int(game.step - 1) % VARIANCE_WINDOW] = mean(game.rewards)
    recent = game.recent_rewards[: int(game.step)]
    centre, squares = mean(recent), 0.0
    for k in range(len(recent)):
        squares += (recent[k] - centre) ** 2
    game.reward_variance = squares / len(recent)


class HiddenSynergy(Alliance):
    """An alliance of two whose γ is drawn at each reset."""

    category = "benchmark"
    topics = ["exploration", "hidden-state"]

    gamma_range: tuple[NonNegative, NonNegative] = keyword("γ is drawn uniformly from this range.", (0.20, 0.90))
    reveal_gamma_in_obs: bool = keyword("Whether γ is the last entry of the observation.", False)

    def require(self, p: Settings) -> Iterator[tuple[bool, str]]:
        yield from super().require(p)
        yield p.gamma_range[0] <= p.gamma_range[1], "gamma_range must be (lowest, highest)"


class SynergySearch(HiddenSynergy):
    """Two firms must find out from their rewards whether their synergy repays a large investment.

    γ is drawn at each reset. V = θ ln(max(a₀ + a₁, 1)) (1 + γ min(a₀/e₀, a₁/e₁)), and π_i = e_i − a_i + V.
    """

    id = "SynergySearch-v0"
    fields = [LAST_REWARDS]
    rules = [draw_gamma, read_signals, move_trust, share_whole_value, integrate_utility, *CLOSE, record_rewards]
    without = ("gamma", "beta", "value_spec", "alpha")
    defaults = dict(initial_trust=0.55, collapse_threshold=0.05)

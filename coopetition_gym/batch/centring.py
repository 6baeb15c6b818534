"""The `centre_rewards` option, which makes small differences between large rewards easier to learn from."""

from typing import Any

from coopgym_core import Array, Keywords, Share, keyword


def worth_of_rounds(left: Any, discount: float, bootstrap: bool) -> Any:
    """Value a reward of 1 in each of some later rounds.

    A learner that subtracts a baseline from each reward must charge a collapse for the rounds that it cuts off.

    Args:
        left: The number of later rounds, or an array of such numbers.
        discount: The learner's discount.
        bootstrap: Whether the learner values the game as going on for ever.

    Returns:
        Their discounted sum.

    Example:
        >>> worth_of_rounds(2, discount=0.5, bootstrap=False)
        0.75
    """
    if discount == 1:
        return left
    return discount * (1 - (not bootstrap) * discount**left) / (1 - discount)


class CentringOptions(Keywords):
    discount: Share = keyword("The learner's discount.", ...)
    bootstrap: bool = keyword("Whether the learner values the game as going on after its last round.", False)
    rate: Share = keyword("How far the baseline moves towards the mean reward in each round.", 0.003)
    same_scale: bool = keyword("Whether all agents' rewards are scaled alike, for a learner that adds them up.", False)


class RewardCentring:
    """An action changes the return by about 1%, so this subtracts a running mean from each agent's reward.

    Ending early would then cost nothing. A collapse is therefore charged the baseline of each round that it cuts
    off, which leaves the order of all policies as it was. Rewards are then scaled by their spread in a warm-up.
    """

    def __init__(self, options: CentringOptions, max_steps: Array, warm_up_rewards: Array) -> None:
        """`max_steps` has an entry for each game or one for all, and the rewards are [rounds, games, agents]."""
        self.options, self._max_steps = options, max_steps
        self.baseline = warm_up_rewards.mean(axis=(0, 1))
        self.scale = 3 * warm_up_rewards.std(axis=(0, 1)).clip(min=1e-3)
        if options.same_scale:
            self.scale[:] = self.scale.mean()

    def centre(self, rewards: Array, terminated: Array, rounds_played: Array) -> Array:
        """The rewards are [games, agents], and the other two [games]."""
        centred = rewards - self.baseline
        if terminated.any():
            cut_off = worth_of_rounds(self._max_steps - rounds_played, self.options.discount, self.options.bootstrap)
            centred -= (terminated * cut_off)[:, None] * self.baseline
        self.baseline = self.baseline + self.options.rate * (rewards.mean(axis=0) - self.baseline)
        scaled: Array = centred / self.scale
        return scaled

"""Prepares a rollout for PPO: centred rewards, and a horizon that is the true end."""

from tensordict import TensorDict
from torch import Tensor

from coopetition_gym import worth_of_rounds
from coopgym_torchrl.specs import GROUP

TRACKING_RATE = 0.05


class Centring:
    """A choice moves the return by about 1% of it, so the critic is given only what differs from the usual reward.

    A collapse is charged the usual reward of the rounds that it cuts off, so no optimum moves.
    """

    def __init__(self, horizon: int, discount: float, bootstrap: bool) -> None:
        self.horizon, self.discount, self.bootstrap = horizon, discount, bootstrap
        self.usual_reward: Tensor | None = None

    def __call__(self, rollout: TensorDict) -> TensorDict:
        """The rollout is [games, rounds]."""
        after = rollout["next", GROUP]
        rewards, typical = after["reward"], after["reward"].mean((0, 1))
        if self.usual_reward is None:
            self.usual_reward, self.scale = typical, 3 * rewards.std((0, 1), correction=0).clamp(min=1e-3)
        self.usual_reward = self.usual_reward.lerp(typical, TRACKING_RATE)
        rounds_left = self.horizon - rollout["next", "info", "step"][..., None, None]
        rounds_charged = 1 + after["terminated"] * worth_of_rounds(rounds_left, self.discount, self.bootstrap)
        after["reward"] = (rewards - self.usual_reward * rounds_charged) / self.scale
        if not self.bootstrap:
            after["terminated"] = after["done"].clone()
        return rollout

"""Social preferences that can be laid over any game's rewards."""

import numpy as np

from coopgym_core import Array, NonNegative, Shaping, Share, keyword


class Prosocial(Shaping):
    """Mixes each agent's reward with the mean reward of all."""

    name = "prosocial"

    weight: Share = keyword("The weight of the mean. At 1, everyone is paid alike.", 0.5)

    def shape(self, rewards: Array, memory: Array) -> Array:
        shaped: Array = (1 - self.weight) * rewards + self.weight * rewards.mean(axis=1, keepdims=True)
        return shaped


class InequityAversion(Shaping):
    """Charges each agent for being behind the others, and for being ahead (Fehr and Schmidt 1999).

    Rewards are smoothed over time before they are compared, as in Hughes et al. (2018), with three departures:

    - Their agents observe everyone's smoothed rewards. Ours do not, as a shaping never changes a view, so a charge
      depends on rounds that the agent may no longer see.
    - The smoothing is a moving average and not a discounted sum, so envy and guilt are on the scale of one round's
      reward. The same α and β therefore charge `1 - smoothing` times as much as theirs.
    - The default charges are not taken from their experiments, and every learner has the same ones.
    """

    name = "inequity-aversion"

    envy: NonNegative = keyword("α: the charge for each unit by which another agent is ahead.", 1.0)
    guilt: NonNegative = keyword("β: the charge for each unit by which another agent is behind.", 0.6)
    smoothing: Share = keyword("The weight of the past in the moving average. At 0, only this round counts.", 0.9)

    def shape(self, rewards: Array, memory: Array) -> Array:
        memory += (1 - self.smoothing) * (rewards - memory)
        lead_of_others = memory[:, None, :] - memory[:, :, None]
        behind = np.maximum(lead_of_others, 0).sum(axis=2)
        ahead = behind - lead_of_others.sum(axis=2)
        shaped: Array = rewards - (self.envy * behind + self.guilt * ahead) / (rewards.shape[1] - 1)
        return shaped

"""Advantage Alignment in one file: PPO in which each agent also shapes what the others learn.

Each agent still learns for its own reward, but takes into account that the others adapt to it. That changes only its
advantages, so this file adds one step to PPO's. Copy it and change it; it needs only the installed package:

    python aa.py TrustDilemma-v0 --alignment 1

Advantage Alignment is by Duque et al. (arXiv:2406.14662).
"""

import math
from typing import Any

import torch
from torch import Tensor

import coopetition_gym as cg
from coopgym_cleanrl import ppo
from coopgym_core import NonNegative, Share, keyword

ALGORITHMS = ("aa",)


class Options(ppo.Options):
    alignment: NonNegative = keyword("β: the weight of the alignment term. With 0, this is IPPO.", 1.0)
    alignment_decay: Share = keyword("How much of its earlier advantages an agent remembers after each round.", 0.9)
    gae_lambda: Share = keyword("λ of generalised advantage estimation. A product of advantages is noisy.", 0.5)


class AdvantageAlignment(ppo.PPO):
    """An agent that has fared well lately favours actions that help the others, and otherwise those that hurt them.

    It thereby learns to return favours and slights, so that helping it is in the others' own interest.
    """

    options: Options

    def __init__(self, job: cg.Job, options: Options) -> None:
        if len(job.agents) == 1:
            raise cg.InputError("aa needs two or more learners, and partners leave only one.")
        super().__init__(job, options)
        # Episodes last longer than rollouts, so each agent's decayed sum is carried from one rollout to the next.
        self.past_advantages = torch.zeros(self.num_games, len(job.agents), device=self.device)

    def estimate_advantages(self, rollout: ppo.Rollout) -> tuple[Tensor, Tensor]:
        advantages, returns = super().estimate_advantages(rollout)
        return self.align(advantages, rollout.continues), returns

    def align(self, advantages: Tensor, continues: Tensor) -> Tensor:
        """Add β × the agent's own earlier advantages in the episode × the sum of the others' present ones."""
        own_past = torch.empty_like(advantages)
        for t in range(len(advantages)):
            own_past[t] = self.past_advantages
            self.past_advantages = self.options.alignment_decay * continues[t] * (own_past[t] + advantages[t])
        others_now = advantages.sum(-1, keepdim=True) - advantages

        # The term is given the size of a sum of independent advantages, one for each of the others.
        n_others = advantages.shape[-1] - 1
        alignment_term = math.sqrt(n_others) * ppo.standardised(own_past * others_now)
        return ppo.standardised(advantages + self.options.alignment * alignment_term)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"past_advantages": self.past_advantages}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.past_advantages = state["past_advantages"].to(self.device)


@cg.one_torch_thread()
def train(job: cg.Job) -> Any:
    return AdvantageAlignment(job, ppo.configure(job, Options)).learn()


if __name__ == "__main__":
    cg.run_script(train, Options, algorithms=ALGORITHMS)

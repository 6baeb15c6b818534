"""A centralised critic under which each agent learns for its own reward.

BenchMARL's MADDPG and MASAC add up the values of a group's agents, and follow the gradient of that sum through every
action. Each agent then works for the whole group, whatever the rewards are. This model has the same outputs as
BenchMARL's MLP, but an agent's value passes a gradient only to that agent's own action, as in the original MADDPG.
"""

import dataclasses
from typing import Self

import torch
from benchmarl.models import Mlp, MlpConfig
from tensordict import TensorDict

from coopgym_core import InputError

ALL_ACTIONS = "global_action"


class SelfishMlp(Mlp):  # type: ignore[misc]
    def _perform_checks(self) -> None:
        super()._perform_checks()
        if self.share_params or set(self.in_keys) != {"state", ALL_ACTIONS}:
            raise InputError(
                "SelfishMlpConfig is a critic for MADDPG, or for MASAC with continuous actions. It needs "
                "share_param_critic=False, and a task that gives the state."
            )

    def _forward(self, tensordict: TensorDict) -> TensorDict:
        state, actions = tensordict["state"], tensordict[ALL_ACTIONS]
        axes = actions.shape[-1] // self.n_agents
        owners = torch.arange(actions.shape[-1], device=actions.device) // axes
        values = []
        for agent, network in enumerate(self.mlp):
            with_own_gradient = torch.where(owners == agent, actions, actions.detach())
            values.append(network(torch.cat([state, with_own_gradient], dim=-1)))
        return tensordict.set(self.out_key, torch.stack(values, dim=-2))


class SelfishMlpConfig(MlpConfig):  # type: ignore[misc]
    """The `critic_model_config` of an experiment with MADDPG or MASAC, if its agents are to be selfish."""

    @classmethod
    def like(cls, mlp: MlpConfig) -> Self:
        """With the layers of an ordinary MLP."""
        return cls(**dataclasses.asdict(mlp))

    @staticmethod
    def associated_class() -> type[SelfishMlp]:
        return SelfishMlp

"""Gives each agent a recurrent state of its own."""

from typing import Any

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModuleBase
from torchrl.data import Composite
from torchrl.envs import TensorDictPrimer

from coopgym_torchrl.specs import GROUP


class PerAgent(TensorDictModuleBase):  # type: ignore[misc]
    """Runs a `GRUModule` or an `LSTMModule` for each agent. Alone, those take one row for each game.

    The module's keys are read and written in the group "agents", and all agents share its weights.

    Args:
        module: The recurrent module, with keys such as "observation" that leave out the group.
        n_agents: The number of agents in the group.

    Example:
        >>> import coopetition_gym as cg
        >>> from torchrl.envs import InitTracker
        >>> from torchrl.modules import GRUModule
        >>> gru = PerAgent(GRUModule(16, 8, in_key="observation", out_key="features"), n_agents=2)
        >>> env = cg.adapt("torchrl", "TrustDilemma-v0", num_games=3)
        >>> env = env.append_transform(InitTracker()).append_transform(gru.make_tensordict_primer())
        >>> gru(env.reset())["agents", "features"].shape
        torch.Size([3, 2, 8])
    """

    def __init__(self, module: Any, n_agents: int) -> None:
        super().__init__()
        self.module, self.n_agents = module, n_agents
        self._own_keys = [key for key in module.in_keys if key != "is_init"]
        self.in_keys = [*map(_in_group, self._own_keys), "is_init"]
        self.out_keys = [_in_group(key) for key in module.out_keys]

    def forward(self, tensordict: TensorDict) -> TensorDict:
        """Agents become the first axis, as TorchRL takes the last one for time."""
        agents = tensordict[GROUP].select(*self._own_keys, strict=False)
        rows: TensorDict = torch.stack(agents.unbind(-1))
        starting = tensordict["is_init"]
        rows["is_init"] = starting.expand(self.n_agents, *starting.shape)
        rows = self.module(rows)
        for own_key, key in zip(self.module.out_keys, self.out_keys, strict=True):
            tensordict[key] = rows[own_key].movedim(0, tensordict.ndim)
        return tensordict

    def make_tensordict_primer(self) -> TensorDictPrimer:
        """The transform that makes the environment carry the states, and zero them when an episode starts."""
        states = self.module.make_tensordict_primer().primers.expand(self.n_agents)
        return TensorDictPrimer(Composite({GROUP: states}), expand_specs=True, reset_key="_reset")


def _in_group(key: Any) -> tuple[str, ...]:
    parts = (key,) if isinstance(key, str) else tuple(key)
    return ("next", GROUP, *parts[1:]) if parts[0] == "next" else (GROUP, *parts)

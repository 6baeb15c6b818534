"""RLlib's modules as one plain torch module, which `cg.as_policy` can seat and a run can store as ONNX."""

from collections.abc import Sequence
from typing import Any

import torch
import tree
from gymnasium import spaces
from ray.rllib.core.columns import Columns
from torch import Tensor, nn

from coopgym_core import InputError
from coopgym_rllib.action_parts import columns_of, parts_of


class Inference(nn.Module):
    """One RLModule, with what RLlib's default connectors do around it when it does not explore.

    With `logits`, it gives those of a discrete part in place of the likeliest level.
    A policy's memory is flat and starts at zero, so it holds the difference from the module's initial state.
    """

    def __init__(self, module: Any, normalize_actions: bool, logits: bool) -> None:
        super().__init__()
        self.module, self.normalize_actions, self.logits = module, normalize_actions, logits
        self.state_structure = tree.map_structure(lambda _: None, module.get_initial_state())
        parts = tree.flatten(module.get_initial_state()) if module.is_stateful() else []
        self.initial_state = [torch.as_tensor(part, dtype=torch.float32, device="cpu").detach() for part in parts]
        self.memory_size = sum(part.numel() for part in self.initial_state)

    def forward(self, observations: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Map [rows, features] and [rows, memory] to actions as [rows, axes] and the next memory."""
        if observations.shape[1] != (features := self.module.observation_space.shape[0]):
            raise InputError(
                f"The RLlib module takes {features} features, but got {observations.shape[1]}. Play the game that it "
                "was trained on, and give as_policy the observation and the history that it was trained with."
            )
        if self.memory_size:
            inputs = {Columns.OBS: observations.unsqueeze(1), Columns.STATE_IN: self._as_state(memory)}
            outputs = self.module.forward_inference(inputs)  # A recurrent module has an axis of time.
            memory = self._as_memory(outputs[Columns.STATE_OUT], width=memory.shape[1])
        else:
            outputs = self.module.forward_inference({Columns.OBS: observations})
        return self._flat_actions(outputs, rows=observations.shape[0]), memory

    def _flat_actions(self, outputs: dict[str, Any], rows: int) -> Tensor:
        if self.logits and Columns.ACTION_DIST_INPUTS not in outputs:
            raise InputError("This RLlib module gives actions and no distribution, so it cannot be stochastic.")
        actions = outputs.get(Columns.ACTIONS)
        if actions is None:
            distribution = self.module.get_inference_action_dist_cls().from_logits(outputs[Columns.ACTION_DIST_INPUTS])
            actions = distribution.to_deterministic().sample()
        columns, _ = columns_of(self.module.action_space)
        pieces = []
        for name, space in parts_of(self.module.action_space).items():
            piece = actions[name] if name else actions
            if isinstance(space, spaces.Box):
                piece = self._in_bounds(piece, space)
            elif self.logits:
                piece = outputs[Columns.ACTION_DIST_INPUTS][..., columns[name]]
            pieces.append(piece.float().reshape(rows, -1))
        return torch.cat(pieces, dim=1)

    def _in_bounds(self, actions: Tensor, space: spaces.Box) -> Tensor:
        low, high = torch.tensor(space.low.tolist()), torch.tensor(space.high.tolist())
        if self.normalize_actions:
            actions = low + (actions + 1) / 2 * (high - low)
        return torch.minimum(torch.maximum(actions, low), high)

    def _as_state(self, memory: Tensor) -> Any:
        pieces = memory[:, : self.memory_size].split([part.numel() for part in self.initial_state], dim=1)
        parts = [
            piece.reshape(-1, *start.shape) + start for piece, start in zip(pieces, self.initial_state, strict=True)
        ]
        return tree.unflatten_as(self.state_structure, parts)

    def _as_memory(self, state: Any, width: int) -> Tensor:
        pieces = [
            (part - start).flatten(1) for part, start in zip(tree.flatten(state), self.initial_state, strict=True)
        ]
        return nn.functional.pad(torch.cat(pieces, dim=1), (0, width - self.memory_size))


class Team(nn.Module):
    """Maps observations as [games, agents, features], and a memory if any module is recurrent, to actions."""

    def __init__(self, members: Sequence[Inference]) -> None:
        """There is a member for each agent, or a single one for any number of agents."""
        super().__init__()
        self.members = nn.ModuleList(members)
        self.memory_size = max(member.memory_size for member in members)

    def forward(self, observations: Tensor, memory: Tensor | None = None) -> Tensor | tuple[Tensor, Tensor]:
        games, agents = observations.shape[:2]
        if memory is None:
            memory = observations.new_zeros(games, agents, 1)  # No member reads it.
        if len(self.members) == 1:
            actions, memory = self.members[0](observations.flatten(0, 1), memory.flatten(0, 1))
            actions, next_memory = actions.reshape(games, agents, -1), memory.reshape(games, agents, -1)
        else:
            outputs = [member(observations[:, seat], memory[:, seat]) for seat, member in enumerate(self.members)]
            actions, next_memory = (torch.stack(each, dim=1) for each in zip(*outputs, strict=True))
        return (actions, next_memory) if self.memory_size else actions

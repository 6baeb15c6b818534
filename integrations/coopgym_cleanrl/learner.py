"""The set-up that PPO and SAC have in common."""

from typing import Any

import torch
from torch import Tensor

import coopetition_gym as cg
from coopgym_cleanrl.actions import ActionLayout
from coopgym_core import Array

BASELINE_RATE = 0.05  # How far the mean that is subtracted from rewards moves in each round.


class Learner:
    """Holds a job's games, which a subclass steps and restarts, and their latest observations.

    Attributes:
        saved_parts: The attributes that a checkpoint keeps through their own `state_dict`.
        policy_options: What a stored policy must be told to play as the actors do.
    """

    saved_parts: tuple[str, ...]

    def __init__(self, job: cg.Job, options: cg.LearnerOptions) -> None:
        self.job, self.options = job, options
        self.device = cg.check_device(options.device)
        torch.manual_seed(job.seed)
        self.rng = torch.Generator(self.device).manual_seed(job.seed)

        adapter_options = options.adapter_options(len(job.agents), rate=BASELINE_RATE)
        self.games = job.adapt("vector", autoreset="off", **adapter_options)
        self.num_games, self.axes = self.games.num_games, len(self.games.action_axes)
        self.observations = self.tensor(self.games.reset(seed=job.seed)[0])
        self.layout = ActionLayout(self.games.action_levels)
        self.policy_options: dict[str, Any] = {
            "observation": options.observation,
            "history": options.history,
            "stochastic": any(self.layout.levels),
        }

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.device)

    def as_networks(self, weights: list[Array], biases: list[Array], **architecture: Any) -> cg.Networks:
        levels = self.layout.levels if any(self.layout.levels) else None
        return cg.Networks(weights, biases, activation="relu", levels=levels, **architecture, **self.policy_options)

    def state_dict(self) -> dict[str, Any]:
        """Everything that a resumed run needs to go on exactly as this one would."""
        state = {name: getattr(self, name).state_dict() for name in (*self.saved_parts, "games")}
        return state | {"rng": self.rng.get_state()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from what `state_dict` gave."""
        for name in self.saved_parts:
            getattr(self, name).load_state_dict(state[name])
        self.observations = self.tensor(self.games.load_state_dict(state["games"]))
        self.rng.set_state(state["rng"])

"""A trained policy in a form that needs no framework: JSON and arrays, with nothing pickled."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pydantic

from coopetition_gym.files.storage import StrPath, read_json, write_file, write_json
from coopetition_gym.policies.networks import ACTIVATIONS, Networks
from coopgym_core import Array, Description, Environment, InputError, Policy, Seat, View
from coopgym_core.views import OBSERVATIONS, normalizing

ARCHITECTURE = ("activation", "output", "observation", "history")


@dataclass(frozen=True)
class Bounds:
    """What normalisation mapped to [-1, 1] in training, with a row for every agent of the game."""

    observation_low: Array
    observation_high: Array
    action_low: Array
    action_high: Array

    @classmethod
    def of(cls, description: Description, observation: str) -> Self:
        low, high = (np.atleast_2d(bound) for bound in View(description, observation).raw_bounds)
        return cls(low, high, description.per_axis("low"), description.per_axis("high"))


class TrainedPolicy(Policy):
    """Deterministic, and in the model's units. `agents` are the seats that it was trained in."""

    model_config = pydantic.ConfigDict(arbitrary_types_allowed=True)
    name = "trained"

    networks: pydantic.SkipValidation[Networks]
    bounds: pydantic.SkipValidation[Bounds]
    agents: tuple[int, ...]
    folder: str = ""
    _past: Array | None = None

    def act(self, observations: Any) -> Any:
        """Actions for the observations of `make_vector`, `make` or `make_parallel`, in the view `observes()`.

        A policy with a history remembers between calls, and forgets when a game's clock is back at 0.
        """
        if isinstance(observations, dict):
            names = [f"agent_{agent}" for agent in self.agents]
            actions = self.act(np.stack([observations[name] for name in names])).astype(np.float32)
            return dict(zip(names, actions.reshape(len(names), -1), strict=True))
        seen, shape = np.asarray(observations), (len(self.agents), self.bounds.observation_low.shape[1])
        if self.observes() == "full" and seen.ndim == 1:
            seen = np.tile(seen, (len(self.agents), 1))
        if seen.shape[-2:] != shape or seen.ndim > 3:
            wanted = f"observation={self.observes()!r}, as {list(shape)} for each game"
            raise InputError(f"This policy needs {wanted}, not {list(seen.shape)}.")
        batch = seen.reshape(-1, *shape)
        if self._past is None or len(self._past) != len(batch):
            self._past = np.zeros((len(batch), shape[0], self.networks.history, shape[1]))
        self._past[batch[:, 0, self._clock_entry()] == 0] = 0
        actions = self._decide(batch, list(self.agents), self._past, self.bounds).reshape(*seen.shape[:-1], -1)
        return actions[..., 0] if actions.shape[-1] == 1 else actions

    def observes(self) -> str:
        return self.networks.observation

    def suits(self, environment: Environment) -> bool:
        theirs = Bounds.of(environment.describe(), self.observes())
        return all(getattr(theirs, name).shape == bound.shape for name, bound in vars(self.bounds).items())

    def takes_seat(self, agent: int) -> bool:
        """One network serves any seat, as its view starts with the observer."""
        return agent in self.agents or len(self.networks.weights[0]) == 1

    def choose(self, seat: Seat) -> Array:
        """Where agents have other endowments than in training, it plays the same shares of them."""
        if not seat.notes:
            here = Bounds.of(seat.view.description, self.observes())
            seat.notes["bounds"] = self.bounds if np.array_equal(here.action_high, self.bounds.action_high) else here
        past = seat.memory("past", self.networks.history, seat.observations.shape[-1])
        return self._decide(seat.observations, seat.view.agents.tolist(), past, seat.notes["bounds"])

    def __str__(self) -> str:
        return self.folder or self.name

    def _clock_entry(self) -> int:
        n = len(self.bounds.action_low)
        return {"full": n + 3 * n * n, "local": 6 * n + 3, "minimal": n + 1}[self.observes()]

    def _decide(self, seen: Array, agents: list[int], past: Array, bounds: Bounds) -> Array:
        rows = [0] if self.observes() == "full" else agents
        scale, shift = normalizing(bounds.observation_low[rows], bounds.observation_high[rows])
        past[:, :, 1:] = past[:, :, :-1]
        past[:, :, 0] = seen * scale + shift
        chosen = [self.agents.index(agent) for agent in agents if agent in self.agents]
        low, high = bounds.action_low[agents], bounds.action_high[agents]
        actions = self.networks.actions(past.reshape(*past.shape[:2], -1), chosen, low.shape[1])
        amounts: Array = low + (high - low) * (actions.astype(float) + 1) / 2
        return amounts


def save_policy(policy: TrainedPolicy, folder: Path) -> None:
    networks, arrays = policy.networks, dict(vars(policy.bounds))
    for depth, (weight, bias) in enumerate(zip(networks.weights, networks.biases, strict=True)):
        arrays |= {f"weight_{depth}": weight.astype(np.float32), f"bias_{depth}": bias.astype(np.float32)}
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    write_file(folder / "policy.npz", archive.getvalue())
    sizes = [networks.weights[0].shape[1], *(weight.shape[2] for weight in networks.weights)]
    architecture = {name: getattr(networks, name) for name in ARCHITECTURE}
    write_json(folder / "policy.json", {"agents": policy.agents, "layer_sizes": sizes, **architecture})


def load_policy(run: StrPath) -> TrainedPolicy:
    """The policy of a run folder, whichever framework trained it."""
    folder = Path(run)
    about = read_json(folder / "policy.json", "agents", "layer_sizes", *ARCHITECTURE)
    try:
        with (folder / "policy.npz").open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            depths = range(len(about["layer_sizes"]) - 1)
            layers = ([arrays[f"{kind}_{depth}"] for depth in depths] for kind in ("weight", "bias"))
            networks = Networks(*layers, **{name: about[name] for name in ARCHITECTURE})  # type: ignore[arg-type]
            bounds = Bounds(*(arrays[name] for name in Bounds.__dataclass_fields__))
        policy = TrainedPolicy(networks=networks, bounds=bounds, agents=about["agents"], folder=str(run))
        check_policy(policy)
    except (OSError, EOFError, zipfile.BadZipFile, LookupError, TypeError, ValueError) as error:
        raise InputError(f"The policy in {folder} is damaged ({type(error).__name__}: {error}).") from None
    return policy


def check_policy(policy: TrainedPolicy) -> None:
    networks, (n_agents, axes) = policy.networks, policy.bounds.action_low.shape
    known = {"activation": ACTIVATIONS, "output": ("clip", "tanh", "argmax"), "observation": OBSERVATIONS}
    for name, choices in known.items():
        if getattr(networks, name) not in choices:
            raise InputError(f"the {name} {getattr(networks, name)!r} is not one of {', '.join(choices)}")
    if len(networks.weights[0]) not in (1, len(policy.agents)) or not set(policy.agents) <= set(range(n_agents)):
        raise InputError(f"there are {len(networks.weights[0])} networks for the agents {list(policy.agents)}")
    inputs = np.zeros((1, 1, networks.history * policy.bounds.observation_low.shape[1]))
    if networks.weights[0].shape[1] != inputs.size or networks.actions(inputs, [0], axes).shape != (1, 1, axes):
        raise InputError("the layers do not fit the observations and the actions")

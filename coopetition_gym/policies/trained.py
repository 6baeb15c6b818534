"""A trained policy in a form that needs no learning framework."""

from pathlib import Path
from typing import Any, get_args

import numpy as np

from coopetition_gym.batch.seating import check_seats
from coopetition_gym.batch.wrappers import push_observation
from coopetition_gym.policies.functions import call_in_places, seats_like
from coopetition_gym.policies.logits import choose_levels, count_outputs
from coopetition_gym.policies.networks import ACTIVATIONS, Networks
from coopetition_gym.policies.onnx_model import OnnxModel
from coopetition_gym.policies.scaling import Bounds, Scaling
from coopgym_core import Array, Description, Environment, InputError, Observation, Policy, Seat, View


class TrainedPolicy(Policy):
    """The policy of a run, as `load_policy` returns it. It works in the model's units.

    Attributes:
        actor: Its network.
        bounds: What normalisation mapped to [-1, 1] in training.
        agents: The seats that it was trained in.
        folder: The run's folder as the user named it, if it was loaded from one.
        training: That run's `config.json`.
    """

    name = "trained"

    def __init__(
        self,
        *,
        actor: Networks | OnnxModel,
        bounds: Bounds,
        agents: tuple[int, ...],
        folder: str = "",
        training: dict[str, Any] | None = None,
    ) -> None:
        self.actor, self.bounds, self.agents = actor, bounds, agents
        self.folder, self.path, self.training = folder, Path(folder).resolve(), training or {}
        self._history = self._memory = np.empty((0, 0, 0))

    def __str__(self) -> str:
        return self.folder or self.name

    def __eq__(self, other: object) -> bool:
        return self is other

    def act(self, observations: Any, env: Any = None) -> Any:
        """Choose actions in a loop of your own.

        A policy with a history or a memory keeps it between calls, and forgets it when a game's clock is back at 0.

        Args:
            observations: What `make_vector`, `make` or `make_parallel` gave, in the view that `observes()` names
                and not normalised.
            env: That environment. It is needed only if its endowments or baselines are not those of training.

        Returns:
            The actions, in the form that the same environment takes.

        Example:
            >>> import coopetition_gym as cg
            >>> policy, env = cg.load_policy("my-run"), cg.make_parallel("my-run", "local")  # doctest: +SKIP
            >>> observations, infos = env.reset(seed=0)  # doctest: +SKIP
            >>> observations, *_ = env.step(policy.act(observations))  # doctest: +SKIP
        """
        agents = list(self.agents) if env is None else env.unwrapped.batch.agents
        if isinstance(observations, dict):
            names = [f"agent_{agent}" for agent in agents]
            actions = self.act(np.stack([observations[name] for name in names]), env).astype(np.float32)
            return dict(zip(names, actions.reshape(len(names), -1), strict=True))
        seen, shape = np.asarray(observations), (len(agents), self.bounds.observation_low.shape[1])
        if self.observes() == "full" and seen.ndim == 1:
            seen = np.tile(seen, (len(agents), 1))
        if seen.shape[-2:] != shape or seen.ndim > 3:
            wanted = f"observation={self.observes()!r}, as {list(shape)} for each game"
            raise InputError(f"This policy needs {wanted}, not {list(seen.shape)}.")

        batch = seen.reshape(-1, *shape)
        clock = batch[:, 0, self._clock_entry()]
        if (clock < 0).any() or (env is not None and env.unwrapped.batch.normalize):
            raise InputError("This policy acts in the model's units, so make the environment without normalize.")
        if env is None:
            self._refuse_other_game(batch[clock == 0])
        else:
            check_seats(self, env.unwrapped.environment, agents)
        if self._history.shape[:2] != batch.shape[:2]:
            self._history = np.zeros((*batch.shape[:2], self.actor.history * shape[1]))
            self._memory = np.zeros((*batch.shape[:2], self._memory_size))
        self._history[clock == 0] = self._memory[clock == 0] = 0
        scaling = self._scaling(None if env is None else env.unwrapped.batch.description, np.array(agents))
        uniform = lambda: np.random.default_rng().random(batch.shape[:2])  # noqa: E731
        actions = self._decide(batch, agents, scaling, self._history, self._memory, uniform)
        actions = actions.reshape(*seen.shape[:-1], -1)
        return actions[..., 0] if actions.shape[-1] == 1 else actions

    def observes(self) -> str:
        return self.actor.observation

    def is_stochastic(self) -> bool:
        return self.actor.stochastic

    def suits(self, environment: Environment) -> bool:
        description = environment.describe()
        same_view = View(description, self.observes(), [0]).shape[-1] == self.bounds.observation_low.shape[1]
        return same_view and description.per_axis("low").shape == self.bounds.action_low.shape

    def takes_seat(self, agent: int) -> bool:
        """One network serves any seat, as its view starts with the observer."""
        networks = len(self.actor.weights[0]) if isinstance(self.actor, Networks) else len(self.agents)
        return networks == 1 or agent in self.agents

    def usual_seats(self, description: Description) -> list[int]:
        return seats_like(self.agents, self, description)

    def choose(self, seat: Seat) -> Array:
        if "scaling" not in seat.notes:
            seat.notes["scaling"] = self._scaling(seat.description, seat.agents)
        history = seat.memory("history", self.actor.history * seat.observations.shape[-1] * (self.actor.history > 1))
        memory = seat.memory("memory", self._memory_size)
        return self._decide(
            seat.observations, seat.agents.tolist(), seat.notes["scaling"], history, memory, seat.uniform
        )

    @property
    def is_discrete(self) -> bool:
        return any(self.actor.levels or ()) or getattr(self.actor, "output", "") == "argmax"

    @property
    def _memory_size(self) -> int:
        return 0 if isinstance(self.actor, Networks) else self.actor.memory

    def _scaling(self, description: Description | None, agents: Array) -> Scaling:
        """Where agents have other endowments than in training, it plays the same shares of them."""
        if description is None or np.array_equal(description.per_axis("high"), self.bounds.action_high):
            return Scaling(self.bounds, agents)
        return Scaling(Bounds.of(description, self.observes()), agents)

    def _decide(
        self, observations: Array, agents: list[int], scaling: Scaling, history: Array, memory: Array, uniform: Any
    ) -> Array:
        inputs = scaling.normalise(observations)
        if self.actor.history > 1:
            push_observation(history, inputs)
            inputs = history
        place_of = {agent: place for place, agent in enumerate(self.agents)}
        places = [place_of.get(agent, 0) for agent in agents]
        if isinstance(self.actor, Networks):
            actions = self.actor.actions(inputs, places, self.bounds.action_low.shape[1], uniform)
        else:
            actions, memory[...] = call_in_places(self.actor.call, inputs, memory, places, len(self.agents))
            levels = np.array(self.actor.levels or [self.actor.discrete or 0] * actions.shape[-1])
            if self.actor.logits:
                actions = choose_levels(actions, levels, uniform if self.actor.stochastic else None)
            actions = np.where(levels > 0, 2 * actions / (levels - 1) - 1, actions)
        return scaling.denormalise(actions)

    def _clock_entry(self) -> int:
        n = len(self.bounds.action_low)
        return {"full": n + 3 * n * n, "minimal": n + 1}.get(self.observes(), 6 * n + 3)

    def _refuse_other_game(self, first_observations: Array) -> None:
        """An episode opens with the baselines as the last actions, which shows whether this is the game of training."""
        settings, n = self.training.get("settings", {}), len(self.bounds.action_low)
        if not len(first_observations) or "baselines" not in settings:
            return
        agents, baselines = np.array(self.agents), np.broadcast_to(settings["baselines"], n)
        own_entry = agents if self.observes() == "full" else 0
        same = np.allclose(first_observations[:, np.arange(len(agents)), own_entry], baselines[agents], rtol=1e-5)
        if self.observes() == "full" and settings.get("observation_noise"):
            same = True
        if self.observes().startswith("local"):
            same &= np.allclose(first_observations[..., 6 * n], self.bounds.action_high[agents, 0], rtol=1e-5)
            if not settings.get("observation_noise"):
                everyone = (agents[:, None] + np.arange(n)) % n
                same &= np.allclose(first_observations[..., :n], baselines[everyone], rtol=1e-5)
        if not same:
            raise InputError(
                "These observations come from a game with other endowments or baselines than this policy was trained "
                "with. Pass the environment too, as in policy.act(observations, env), so that it can rescale."
            )


def check_policy(policy: TrainedPolicy) -> None:
    """Refuse a policy whose network does not fit its game. The message is a clause."""
    actor, (n_agents, axes) = policy.actor, policy.bounds.action_low.shape
    known: dict[str, Any] = {"observation": get_args(Observation)}
    if isinstance(actor, Networks):
        known |= {"activation": ACTIVATIONS, "output": ("clip", "tanh", "argmax")}
    for name, choices in known.items():
        if getattr(actor, name) not in choices:
            raise InputError(f"the {name} {getattr(actor, name)!r} is not one of {', '.join(choices)}")
    if not policy.agents or not set(policy.agents) <= set(range(n_agents)):
        raise InputError(f"a game of {n_agents} agents has no seats {list(policy.agents)}")

    inputs = np.zeros((1, len(policy.agents), actor.history * policy.bounds.observation_low.shape[1]))
    if isinstance(actor, Networks):
        if len(actor.weights[0]) not in (1, len(policy.agents)):
            raise InputError(f"there are {len(actor.weights[0])} networks for the agents {list(policy.agents)}")
        fits = actor.weights[0].shape[1] == inputs.shape[2]
        if actor.levels:
            fits &= len(actor.levels) == axes and actor.weights[-1].shape[2] == count_outputs(actor.levels)
        else:
            fits &= (
                actor.weights[-1].shape[2] % axes == 0
                if actor.output == "argmax"
                else actor.weights[-1].shape[2] == axes
            )
    else:
        actor.load()
        fits = actor.call(inputs, np.zeros((*inputs.shape[:2], actor.memory)))[0].shape[2] == (
            count_outputs(actor.levels or ()) if actor.logits else axes
        )
    if not fits:
        raise InputError("the layers do not fit the observations and the actions")

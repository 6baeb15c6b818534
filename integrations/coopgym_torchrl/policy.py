"""Makes a policy of a TorchRL actor."""

import math
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torchrl import envs
from torchrl.envs import ExplorationType, set_exploration_type

import coopetition_gym as cg
from coopgym_core import Array, InputError, Policy
from coopgym_torchrl.env import GamesEnv
from coopgym_torchrl.specs import ACTION, GROUP, OBSERVATION, flat_actions

PROBED_GAMES = 32
# These change neither observations nor actions.
NEUTRAL_TRANSFORMS = (
    envs.Compose,
    envs.DoubleToFloat,
    envs.InitTracker,
    envs.RewardClipping,
    envs.RewardScaling,
    envs.RewardSum,
    envs.StepCounter,
)


def as_policy(actor: Any, env: Any, *, name: str = "TorchRL actor") -> Policy:
    """Make a policy of an actor, so that it can be evaluated, seated as a partner or entered in a tournament.

    The policy acts as the actor does under `ExplorationType.DETERMINISTIC`. A recurrent one, such as one with a
    `GRUModule` or an `LSTMModule`, keeps its state for an episode.

    Args:
        actor: A `TensorDictModule` from `("agents", "observation")` to `("agents", "action")`, or to its parts.
        env: The environment that it was trained on, from `adapt("torchrl")` and with its transforms. It says what the
            observations and actions mean, and is not stepped.
        name: The policy's name in results.

    Returns:
        The policy.

    Example:
        >>> import coopetition_gym as cg
        >>> from tensordict.nn import TensorDictModule
        >>> copy_the_other = TensorDictModule(lambda seen: seen[..., 1:2], [OBSERVATION], [ACTION])
        >>> policy = as_policy(copy_the_other, cg.adapt("torchrl", "TrustDilemma-v0"))
        >>> cg.run("TrustDilemma-v0", [policy, "constant:0.75"]).series["actions"][-1]
        array([75., 75.])
    """
    if not hasattr(actor, "in_keys"):
        raise InputError("The actor must be a TensorDictModule. For a plain torch module, use cg.as_policy.")
    base, primed_keys = _unwrap(env)
    controller = ActorController(actor, base, _state_shapes(actor, env, primed_keys))
    return cg.from_controller(controller, base.games, memory=controller.memory_size, joint=controller.joint, name=name)


class ActorController:
    """Calls an actor on arrays. Its recurrent states lie side by side in the memory, after a flag for `is_init`.

    Attributes:
        joint: Whether an agent's action depends on what another sees. The memory then has a row for each game, and
            otherwise one for each agent.
    """

    def __init__(self, actor: Any, env: GamesEnv, state_shapes: dict[Any, tuple[int, ...]]) -> None:
        self.actor, self.state_shapes, self.games, self.n_agents = actor, state_shapes, env.games, env.n_agents
        self.device = next((parameter.device for parameter in actor.parameters()), env.device)
        self.joint = True  # This layout of the memory suits any actor, so the test below can use it.
        states_by_agent = all(key[0] == GROUP for key in state_shapes)
        self.joint = not states_by_agent or self._mixes_agents(env.observation_spec[OBSERVATION].shape[-1])

    @property
    def memory_size(self) -> int:
        return 1 + sum(self._widths()) if self.state_shapes or "is_init" in self.actor.in_keys else 0

    def _widths(self) -> list[int]:
        return [math.prod(shape if self.joint else shape[1:]) for shape in self.state_shapes.values()]

    def __call__(self, observations: Array, memory: Array) -> tuple[Array, Array]:
        data, next_memory = self._forward(observations, memory)
        return flat_actions(data, self.games), next_memory

    def _forward(self, observations: Array, memory: Array) -> tuple[TensorDict, Array]:
        num_games = len(observations)
        data = TensorDict({GROUP: TensorDict(batch_size=[num_games, self.n_agents])}, [num_games], device=self.device)
        data[OBSERVATION] = torch.as_tensor(observations)
        if not self.memory_size:
            return _run(self.actor, data), memory

        has_started, *states = torch.as_tensor(memory).split([1, *self._widths()], dim=-1)
        data["is_init"] = ~has_started.reshape(num_games, -1).bool().any(dim=1, keepdim=True)
        for (key, shape), state in zip(self.state_shapes.items(), states, strict=True):
            data[key] = state.reshape(num_games, *shape)
        data = _run(self.actor, data)
        next_states = [data.get(("next", key), data[key]).reshape(*memory.shape[:-1], -1) for key in self.state_shapes]
        next_memory = torch.cat([torch.ones_like(has_started), *(state.cpu() for state in next_states)], dim=-1)
        return data, next_memory.numpy(force=True)

    def _mixes_agents(self, features: int) -> bool:
        """Whether any output for an agent changes, over two rounds, when the others' observations are blanked."""
        num_games = max(self.n_agents, PROBED_GAMES)
        probed = np.arange(num_games), np.arange(num_games) % self.n_agents  # One agent in each game.
        observations = np.random.default_rng(0).uniform(-1, 1, (num_games, self.n_agents, features)).astype(np.float32)
        blanked = np.zeros_like(observations)
        blanked[probed] = observations[probed]
        outputs = []
        for seen in (observations, blanked):
            _, memory = self._forward(seen, np.zeros((num_games, self.memory_size), np.float32))
            data, _ = self._forward(seen, memory)
            values = data[GROUP].values(include_nested=True, leaves_only=True)
            outputs.append(np.concatenate([value.numpy(force=True)[probed].ravel() for value in values]))
        return not np.allclose(outputs[0], outputs[1], rtol=1e-5, atol=1e-6)


def _run(actor: Any, data: TensorDict) -> TensorDict:
    with torch.no_grad(), cg.evaluation_mode(actor), set_exploration_type(ExplorationType.DETERMINISTIC):
        return actor(data)


def _unwrap(env: Any) -> tuple[GamesEnv, list[Any]]:
    """Our own environment, and the keys that primers add to it."""
    primed_keys = []
    while isinstance(env, envs.TransformedEnv):
        for transform in env.transform.modules():
            if _primes_with_zeros(transform):
                primed_keys += transform.primers.keys(include_nested=True, leaves_only=True)
            elif isinstance(transform, envs.Transform) and not isinstance(transform, NEUTRAL_TRANSFORMS):
                raise InputError(
                    f"A policy cannot repeat what {type(transform).__name__} does. If it leaves observations and "
                    "actions alone, pass an environment without it. To stack frames, use the option history."
                )
        env = env.base_env
    if not isinstance(env, GamesEnv):
        raise InputError(f"The environment must come from cg.adapt('torchrl', ...), but is a {type(env).__name__}.")
    return env, primed_keys


def _primes_with_zeros(transform: Any) -> bool:
    """Whether it adds states that start at 0, as a policy's memory does."""
    if not isinstance(transform, envs.TensorDictPrimer) or transform.random:
        return False
    starts = transform.default_value
    return all(start == 0 for start in (starts.values() if isinstance(starts, dict) else [starts]))


def _state_shapes(actor: Any, env: Any, primed_keys: list[Any]) -> dict[Any, tuple[int, ...]]:
    """One game's shape of each recurrent state: an input that a primer adds, or that the actor writes under "next"."""
    state_keys = []
    for key in actor.in_keys:
        parts = (key,) if isinstance(key, str) else key
        if key in primed_keys or ("next", *parts) in actor.out_keys:
            state_keys.append(key)
        elif key not in (OBSERVATION, "is_init"):
            raise InputError(f"The actor reads {key!r}, but a policy sees only {OBSERVATION} and its recurrent state.")
    if ACTION not in actor.out_keys and not set(env.action_keys) <= set(actor.out_keys):
        raise InputError(
            f"The actor must write {', '.join(map(str, env.action_keys))}, but it writes {actor.out_keys}."
        )
    if not state_keys:
        return {}
    data = env.observation_spec.zero().set("is_init", torch.ones(*env.batch_size, 1, dtype=torch.bool))
    data = _run(actor, data.to(next(actor.parameters(), data).device))
    return {key: tuple(data.get(("next", key), data.get(key, None)).shape[1:]) for key in state_keys}

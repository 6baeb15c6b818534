"""Makes a policy of any function or torch module."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
import pydantic

from coopetition_gym.batch.actions import ActionCodec
from coopetition_gym.batch.wrappers import push_observation
from coopetition_gym.policies.logits import choose_levels, count_outputs
from coopetition_gym.policies.scaling import Bounds, Scaling
from coopgym_core import Array, Count, Description, Environment, InputError, Observation, Policy, Seat
from coopgym_core.players.policy import without_gradient


class FunctionPolicy(Policy):
    """What `as_policy` returns."""

    function: Callable[..., Any]
    normalize: bool
    observation: Observation
    memory: pydantic.NonNegativeInt
    history: Count
    discrete: Annotated[int, pydantic.Field(ge=2)] | None
    agents: Annotated[tuple[pydantic.NonNegativeInt, ...], pydantic.Field(min_length=1)] | None
    logits: bool
    stochastic: bool
    label: str

    def __str__(self) -> str:
        return self.label

    def observes(self) -> str:
        return self.observation

    def suits(self, environment: Environment) -> bool:
        return self.agents is None or max(self.agents) < environment.n_agents

    def takes_seat(self, agent: int) -> bool:
        return self.agents is None or agent in self.agents or len(self.agents) == 1

    def usual_seats(self, description: Description) -> list[int]:
        return super().usual_seats(description) if self.agents is None else seats_like(self.agents, self, description)

    def choose(self, seat: Seat) -> Array:
        if "scaling" not in seat.notes:
            seat.notes["scaling"] = Scaling(Bounds.of(seat.description, self.observation), seat.agents)
            seat.notes["codec"] = ActionCodec.of(seat.description, seat.agents, self.normalize, self.discrete)
        scaling: Scaling = seat.notes["scaling"]
        codec: ActionCodec = seat.notes["codec"]
        if self.normalize:
            inputs = scaling.normalise(seat.observations)
        else:
            inputs = np.broadcast_to(seat.observations, (*seat.playing.shape, seat.observations.shape[-1])).copy()
        if self.history > 1:
            past = seat.memory("history", self.history * inputs.shape[-1])
            push_observation(past, inputs)
            inputs = past.astype(np.float32)

        memory = seat.memory("memory", self.memory)
        if self.agents is None:
            actions, memory[...] = self.call(inputs, memory)
        else:
            places = [self.agents.index(agent) if agent in self.agents else 0 for agent in seat.agents]
            actions, memory[...] = call_in_places(self.call, inputs, memory, places, len(self.agents))

        if self.logits:
            if actions.shape[-1] != count_outputs(codec.levels):
                raise InputError(f"The policy {self} must give {count_outputs(codec.levels)} outputs.")
            actions = choose_levels(actions, codec.levels, seat.uniform if self.stochastic else None)
        if actions.shape[-1] != len(seat.description.axes):
            raise InputError(f"The policy {self} must give an action for each of {', '.join(seat.description.axes)}.")
        if ((codec.levels > 0) & (actions != actions.round().clip(0, codec.given_high))).any():
            raise InputError(f"The policy {self} must give whole levels on its discrete axes.")
        return codec.decode(actions)

    def call(self, inputs: Array, memory: Array) -> tuple[Array, Array]:
        """Run the function, and check what it gives. The actions come back as [games, agents, axes]."""
        arguments = (inputs, memory.astype(np.float32)) if self.memory else (inputs,)
        outputs = _call_module(self.function, arguments) if is_module(self.function) else self.function(*arguments)
        if isinstance(outputs, tuple) != bool(self.memory) or (self.memory and len(outputs) != 2):
            wanted = "actions, memory" if self.memory else "only actions. If it has a memory, give as_policy its size"
            raise InputError(f"With memory={self.memory}, the policy {self} must return {wanted}.")
        pair = outputs if self.memory else (outputs, memory)
        actions, remembered = (np.asarray(without_gradient(each), dtype=float) for each in pair)
        if actions.shape[:2] != inputs.shape[:2] or actions.ndim > 3:
            wanted = f"[games, agents], which is {list(inputs.shape[:2])}"
            raise InputError(f"The policy {self} gave actions as {list(actions.shape)}, and not as {wanted}.")
        if remembered.shape != memory.shape:
            raise InputError(f"The policy {self} gave a memory as {list(remembered.shape)}, not {list(memory.shape)}.")
        if not np.isfinite(actions).all():
            raise InputError(f"The policy {self} chose an action that is not finite.")
        return actions.reshape(*inputs.shape[:2], -1), remembered


def as_policy(
    function: Callable[..., Any],
    *,
    normalize: bool,
    observation: Observation = "local",
    memory: int = 0,
    history: int = 1,
    discrete: int | None = None,
    logits: bool = False,
    stochastic: bool = False,
    agents: Sequence[int] | None = None,
    name: str | None = None,
) -> FunctionPolicy:
    """Make a policy of a function, so that it can be evaluated, seated as a partner or entered in a tournament.

    Args:
        function: It takes float32 observations as [games, agents, features], and returns actions as [games, agents],
            with a last axis if the game has several. A torch module gets tensors, and runs in evaluation mode.
        normalize: If true, observations and actions are in [-1, 1], exactly as the adapters give and take them.
            If false, they are in the model's units. There is no default, as a wrong guess would give a wrong score.
        observation: The view: "local", "full", "minimal", or "local+reward", which ends with the own last reward.
        memory: If above 0, the call is `actions, memory = function(observations, memory)`. The memory is
            [games, agents, memory], and is 0 when an episode starts.
        history: How many of its last observations it gets side by side, the newest first.
        discrete: If given, actions are levels from 0 to `discrete - 1`.
        logits: Whether it gives a logit for each level of a discrete axis, in place of the level.
        stochastic: Whether to draw from the softmax of those logits, following the episode's seed. Otherwise the
            likeliest level is played.
        agents: The seats that it was trained in, if it has weights for each. It then always gets exactly these
            agents, in this order. By default it gets whichever agents it is seated as.
        name: Its name in results. By default, the function's.

    Returns:
        The policy.

    Example:
        >>> import coopetition_gym as cg
        >>> mirror = cg.as_policy(lambda observations: observations[..., 1], normalize=False)
        >>> cg.run("TrustDilemma-v0", [mirror, "constant:0.7"]).series["actions"][-1]
        array([70., 70.])
    """
    label = name or getattr(function, "__name__", type(function).__name__)
    options = {"observation": observation, "memory": memory, "history": history, "discrete": discrete, "agents": agents}
    options |= {"logits": logits, "stochastic": stochastic}
    return FunctionPolicy.parse({"function": function, "normalize": normalize, "label": label, **options}, "as_policy")


def seats_like(trained: Sequence[int], policy: Policy, description: Description) -> list[int]:
    """The seats that a policy can take among those that are like one that it was trained in."""
    alike = (agent for role in description.roles if not set(role).isdisjoint(trained) for agent in role)
    return sorted(filter(policy.takes_seat, alike))


def call_in_places(
    call: Callable[[Array, Array], tuple[Array, Array]], inputs: Array, memory: Array, places: Sequence[int], size: int
) -> tuple[Array, Array]:
    """Call a network that takes exactly `size` agents, for agents that belong in these of its places."""
    games, agents = inputs.shape[:2]
    if size == 1:  # Each agent is then a game of its own.
        actions, memory = call(*(each.reshape(games * agents, 1, each.shape[-1]) for each in (inputs, memory)))
        return actions.reshape(games, agents, -1), memory.reshape(games, agents, memory.shape[-1])
    all_inputs, all_memory = (np.zeros((games, size, each.shape[-1]), np.float32) for each in (inputs, memory))
    all_inputs[:, places], all_memory[:, places] = inputs, memory
    actions, all_memory = call(all_inputs, all_memory)
    return actions[:, places], all_memory[:, places]


def is_module(function: Any) -> bool:
    """Whether it is a torch module. Asking does not import torch."""
    return "torch" in sys.modules and isinstance(function, sys.modules["torch"].nn.Module)


def _call_module(module: Any, arguments: Sequence[Array]) -> Any:
    import torch

    device = next((parameter.device for parameter in module.parameters()), "cpu")
    with torch.no_grad(), evaluation_mode(module):
        return module(*(torch.as_tensor(argument, device=device) for argument in arguments))


@contextmanager
def evaluation_mode(module: Any) -> Iterator[None]:
    """Switch off dropout and the like, and then leave the module as it was, as it may still be in training."""
    was_training = module.training
    module.eval()
    try:
        yield
    finally:
        module.train(was_training)

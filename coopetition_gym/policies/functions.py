"""Makes a policy of any function or torch module."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

import numpy as np
import pydantic

from coopetition_gym.batch.actions import cut_into_levels
from coopetition_gym.batch.batched_env import HistoryLength, LevelCount
from coopetition_gym.policies.actor import Places
from coopetition_gym.policies.learned import LearnedPolicy
from coopetition_gym.policies.torch_modules import call_module, is_module
from coopgym_core import Array, InputError, Keywords, Observation
from coopgym_core.players.policy import without_gradient

Memory = Annotated[int, pydantic.Field(ge=0, le=100_000)]
Seats = Annotated[tuple[pydantic.NonNegativeInt, ...], pydantic.Field(min_length=1)]


class FunctionActor(Keywords):
    """A function, a torch module or a stored ONNX model, with the arguments of `as_policy`."""

    function: Callable[..., Any]
    normalize: bool
    observation: Observation
    memory: Memory
    history: HistoryLength
    discrete: LevelCount | None
    logits: bool
    stochastic: bool
    agents: Seats | None = None
    name: str

    @pydantic.model_validator(mode="after")
    def _draws_from_logits(self) -> Self:
        if self.stochastic and not self.logits:
            raise ValueError("stochastic=True draws from the function's logits, so it needs logits=True")
        return self

    def is_shared(self) -> bool:
        return False

    def levels_in(self, game_levels: Array) -> Array:
        return cut_into_levels(game_levels, self.discrete)

    def call(self, inputs: Array, memory: Array, places: Places) -> tuple[Array, Array]:
        games, agents = inputs.shape[:2]
        if places.indices == list(range(places.size)):
            outputs, memory = self._run(inputs, memory)
        elif places.size == 1:  # Each agent is then a game of its own.
            alone = self._run(*(each.reshape(games * agents, 1, each.shape[-1]) for each in (inputs, memory)))
            outputs, memory = (each.reshape(games, agents, each.shape[-1]) for each in alone)
        else:  # The places of absent agents are filled with zeros.
            padded = [np.zeros((games, places.size, each.shape[-1]), np.float32) for each in (inputs, memory)]
            padded[0][:, places.indices], padded[1][:, places.indices] = inputs, memory
            outputs, memory = (each[:, places.indices] for each in self._run(*padded))
        if not np.isfinite(outputs).all():
            raise InputError(f"The policy {self.name} chose an action that is not finite.")
        return outputs, memory

    def _run(self, inputs: Array, memory: Array) -> tuple[Array, Array]:
        """Run the function, and check the shapes of what it gives."""
        arguments = (inputs, memory.astype(np.float32)) if self.memory else (inputs,)
        outputs = call_module(self.function, arguments) if is_module(self.function) else self.function(*arguments)
        policy = f"The policy {self.name}"
        if isinstance(outputs, tuple) != bool(self.memory) or (self.memory and len(outputs) != 2):
            wanted = "actions, memory" if self.memory else "only actions. If it has a memory, give as_policy its size"
            raise InputError(f"{policy} has memory={self.memory}, so it must return {wanted}.")
        pair = outputs if self.memory else (outputs, memory)
        actions, remembered = (np.asarray(without_gradient(each), dtype=float) for each in pair)
        if actions.shape[:2] != inputs.shape[:2] or actions.ndim > 3:
            wanted = f"[games, agents], which is {list(inputs.shape[:2])}"
            raise InputError(f"{policy} gave actions as {list(actions.shape)}, and not as {wanted}.")
        if remembered.shape != memory.shape:
            raise InputError(f"{policy} gave a memory as {list(remembered.shape)}, not {list(memory.shape)}.")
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
) -> LearnedPolicy:
    """Make a policy of a function, so that it can be evaluated, seated as a partner or entered in a tournament.

    Args:
        function: It takes float32 observations as [games, agents, features], and returns actions as [games, agents],
            with a last axis if the game has several. A torch module gets tensors, and runs in evaluation mode.
        normalize: If true, observations and actions are in [-1, 1], exactly as the adapters give and take them.
            If false, they are in the model's units. There is no default, as a wrong guess would give a wrong score.
        observation: The view: "local", "full", "minimal", or "local+reward", which ends with the own last reward.
        memory: If above 0, the call is `actions, memory = function(observations, memory)`. The memory is
            [games, agents, memory], and is 0 when an episode starts. Its size is at most 100,000.
        history: How many of its last observations it gets side by side, the newest first. At most 1,000.
        discrete: If given, each continuous axis is cut into levels, from 0 to `discrete - 1`. A discrete axis is
            always given as its level.
        logits: Whether it gives a logit for each level of a discrete axis, in place of the level.
        stochastic: Whether to draw from the softmax of those logits, following the episode's seed. Otherwise the
            likeliest level is played.
        agents: The seats that it was trained in, if it has weights for each. It then always gets exactly these
            agents, in this order. By default it gets whichever agents it is seated as, unless a trial call shows that
            it treats agents differently. It then gets all the agents of the game, each in its own place.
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
    inputs = {"normalize": normalize, "observation": observation, "memory": memory, "history": history}
    outputs = {"discrete": discrete, "logits": logits, "stochastic": stochastic}
    actor = FunctionActor.parse(
        {"function": function, **inputs, **outputs, "agents": agents, "name": label}, "as_policy"
    )
    return LearnedPolicy(actor=actor, agents=actor.agents, label=actor.name)

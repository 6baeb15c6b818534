"""Turns what a trainer returns into a policy that can be stored, and checks that it acts as the original does."""

import copy
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from coopetition_gym.batch.seating import Seating, placements_of
from coopetition_gym.batch.seeding import first_episode_seeds
from coopetition_gym.policies.functions import FunctionPolicy, as_policy, is_module
from coopetition_gym.policies.networks import Networks
from coopetition_gym.policies.onnx_model import OnnxModel
from coopetition_gym.policies.scaling import Bounds
from coopetition_gym.policies.trained import TrainedPolicy, check_policy
from coopgym_core import Adapter, CoopgymError, Environment, Frame, InputError, PluginError, Policy, View

COMPARED_GAMES, COMPARED_ROUNDS = 7, 30
TOLERANCE = 1e-3
"""The share of an action's range by which a stored policy may differ from the original."""
TIED_SHARE = 0.01
"""The share of discrete choices that may differ, as rounding can break a near tie the other way."""


class DivergedError(CoopgymError):
    """Training reached numbers that are not finite."""


def as_trained(learned: Any, environment: Environment, agents: Sequence[int]) -> TrainedPolicy:
    """The storable policy for `Networks`, a torch module, or `as_policy` of a torch module."""
    if isinstance(learned, TrainedPolicy):
        return learned
    if is_module(learned):
        learned = as_policy(learned, normalize=True)
    if isinstance(learned, Networks):
        _refuse_diverged([*learned.weights, *learned.biases])
        return _checked(learned, environment, agents)
    if not (isinstance(learned, FunctionPolicy) and is_module(learned.function) and learned.normalize):
        raise PluginError(
            f"The trainer returned a {type(learned).__name__}. A run can store coopetition_gym.Networks, a torch "
            "module that was trained on normalised games, or as_policy(module, normalize=True, ...)."
        )
    if learned.agents not in (None, tuple(agents)):
        raise PluginError(
            f"The trainer's policy is for the agents {learned.agents}, but {tuple(agents)} were to learn."
        )
    original = learned.model_copy(update={"agents": tuple(agents)})
    policy = _checked(_to_onnx(original, environment), environment, agents)
    require_same_actions(policy, original, environment, agents)
    return policy


def require_same_actions(
    stored: TrainedPolicy, original: Policy, environment: Environment, agents: Sequence[int]
) -> None:
    """Show both policies the same varied episodes, and refuse the stored one if their actions part."""
    description = environment.describe()
    games, frame = environment.make_games(COMPARED_GAMES), Frame(View(description, None), COMPARED_GAMES)
    seeds, rng = first_episode_seeds(0, COMPARED_GAMES), np.random.default_rng(0)
    low, high = description.per_axis("low"), description.per_axis("high")
    seatings = []
    for policy in (stored, original):
        pools = dict.fromkeys(agents, (policy,))
        seatings.append(Seating(placements_of(pools), environment, description, COMPARED_GAMES))
        seatings[-1].draw(seeds)

    games.reset(np.ones(COMPARED_GAMES, bool), seeds, frame)
    least_shares, gaps = np.linspace(0, 0.8, COMPARED_GAMES)[:, None, None], []
    for _ in range(COMPARED_ROUNDS):
        ours, theirs = (seating.act(games) for seating in seatings)
        gaps.append((np.abs(ours - theirs) / np.where(high > low, high - low, 1))[:, agents])
        games.step(low + (high - low) * rng.uniform(least_shares, 1, ours.shape), frame)
        games.reset(frame["terminated"] + frame["truncated"] > 0, seeds, frame)
    if np.mean(np.array(gaps) > TOLERANCE) > (TIED_SHARE if stored.is_discrete else 0):
        raise InputError(
            f"The policy cannot be stored: the stored form's actions differ from the original's by up to "
            f"{np.max(gaps):.1%} of their range. It must be deterministic, with all its state in its memory."
        )


def _refuse_diverged(parameters: Sequence[Any]) -> None:
    if not all(np.isfinite(array).all() for array in parameters):
        raise DivergedError("Training diverged: the policy's weights are not finite.")


def _checked(actor: Networks | OnnxModel, environment: Environment, agents: Sequence[int]) -> TrainedPolicy:
    policy = TrainedPolicy(
        actor=actor, bounds=Bounds.of(environment.describe(), actor.observation), agents=tuple(agents)
    )
    check_policy(policy)
    return policy


def _to_onnx(policy: FunctionPolicy, environment: Environment) -> OnnxModel:
    import torch

    Adapter("Storing a torch module", "onnxscript", extra="cleanrl").load()
    original: Any = policy.function
    _refuse_diverged([parameter.numpy(force=True) for parameter in original.parameters()])
    module = copy.deepcopy(original).cpu().eval()
    features = View(environment.describe(), policy.observation, [0]).shape[-1] * policy.history
    widths = {"observations": features, "memory": policy.memory} if policy.memory else {"observations": features}
    example = tuple(torch.zeros(3, len(policy.agents or ()), width) for width in widths.values())
    try:
        module(*example)
    except (RuntimeError, TypeError) as error:
        shapes = " and ".join(f"{name} as [games, {example[0].shape[1]}, {width}]" for name, width in widths.items())
        raise InputError(
            f"The module {policy} does not take {shapes}: {error}. If it needs another view, a history or a memory, "
            "return as_policy(module, normalize=True, observation=..., history=..., memory=size)."
        ) from error
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It warns about every optional library that is absent.
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                example,
                input_names=list(widths),
                output_names=["actions", "next_memory"][: len(widths)],
                dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}] * len(widths),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"The module {policy} cannot be stored as ONNX: {cause}") from error
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # These hold stack traces, with the paths of the user's files.
    levels = [count or policy.discrete or 0 for count in environment.describe().action_levels.tolist()]
    options = {
        name: getattr(policy, name) for name in ("observation", "history", "memory", "discrete", "logits", "stochastic")
    }
    return OnnxModel(model.SerializeToString(), levels=levels, **options)

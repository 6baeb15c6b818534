"""Checks of how the games themselves behave."""

import copy
import pickle

import numpy as np

from coopetition_gym.conformance.traces import SEEDS, ConformanceError, Subject, record, require_same
from coopgym_core import Frame, View
from coopgym_core.state.views import OBSERVATIONS

IN_THE_RECORD = "Keep all of a game's state in its record."


def finite(subject: Subject) -> None:
    """Rewards, observations and infos are never NaN or infinite."""
    for name, values in subject.trace().items():
        if not np.isfinite(values).all():
            at = tuple(np.argwhere(~np.isfinite(values))[0])
            actions = f", after the actions {subject.actions()[at[0] - 1, at[1]].round(3).tolist()}" if at[0] else ""
            raise ConformanceError(f"{name} is {values[at]} in round {at[0]}{actions}. Look for a 0 / 0 or a log(0).")


def bounds(subject: Subject) -> None:
    """Every view stays within its declared bounds."""
    for name in (*OBSERVATIONS, "state"):
        view, trace = View(subject.description, name), subject.trace(observation="local" if name == "state" else name)
        low, high = (bound.astype(np.float32) for bound in view.raw_bounds)
        for values in [trace["state"]] if name == "state" else [trace["final_obs"], trace["observations"]]:
            outside = (values < low) | (values > high)
            if outside.any():
                at = tuple(np.argwhere(outside)[0])
                field = next(part for part, entries in view.parts.items() if at[-1] < entries.stop)
                entry = at[-low.ndim :]
                raise ConformanceError(
                    f"{field} is {values[at]:.6g} in round {at[0]} of the {name} view, outside its bounds "
                    f"[{low[entry]:g}, {high[entry]:g}]. Clip it, or widen its low and high."
                )


def clipping(subject: Subject) -> None:
    """An action outside its range counts as the nearest one inside."""
    wild = np.where(subject.codec.levels, subject.shares, 4 * subject.shares - 1.5)  # The APIs refuse other levels.
    beyond, within = (record(subject.games(), subject.actions(shares), SEEDS) for shares in (wild, wild.clip(0, 1)))
    require_same(beyond, within, "Actions out of range and their clipped values", "Clip actions before using them.")


def ending(subject: Subject) -> None:
    """`step` counts the rounds, the clock follows it, and the episode is truncated at `max_steps`."""
    trace, clock = subject.trace(observation="minimal"), View(subject.description, "minimal").parts["clock"]
    before = np.where(trace["terminated"] | trace["truncated"], 0, trace["step"])[:-1]
    if trace["step"][0].any() or (trace["step"][1:] != before + 1).any():
        raise ConformanceError("step must be 0 at reset and go up by 1 in each round.")
    if not np.allclose(trace["final_obs"][:, :, 0, clock.start], trace["step"] / subject.max_steps):
        raise ConformanceError("clock must be step / max_steps.")
    if (trace["truncated"] != (trace["step"] >= subject.max_steps)).any():
        raise ConformanceError("truncated must be set when step reaches max_steps, and only then.")


def seeding(subject: Subject) -> None:
    """The same seed and actions give the same episodes."""
    advice = "It ignores its seed: draw with uniform(game) or normal(game), or from the seeds given to reset."
    require_same(subject.trace(), subject.trace(), "Two new environments with the same seed and actions", advice)


def chance(subject: Subject) -> None:
    """A game that is declared to be deterministic plays alike on every seed."""
    if not subject.environment.is_stochastic():
        other = record(subject.games(), subject.actions(), [seed + len(SEEDS) for seed in SEEDS])
        advice = "Remove `deterministic = True`, or evaluation would let one episode stand for all."
        require_same(subject.trace(), other, "The same actions on other seeds", advice)


def reset(subject: Subject) -> None:
    """Nothing carries over from an earlier episode."""
    games = subject.games()
    fresh = record(games, subject.actions(), SEEDS)
    record(games, subject.actions()[:7], SEEDS[::-1])
    used = record(games, subject.actions(), SEEDS)
    require_same(fresh, used, "A new and a used environment with the same seed", "State leaks across resets.")


def batch(subject: Subject) -> None:
    """A batch plays what its games play alone."""
    together = subject.trace()
    for game, seed in enumerate(SEEDS):
        alone = record(subject.games(1), subject.actions()[:, [game]], [seed])
        inside = {name: values[:, [game]] for name, values in together.items()}
        require_same(inside, alone, f"Game {game} of a batch and the same game alone", "Games must share nothing.")


def copying(subject: Subject) -> None:
    """A pickle or a deep copy made in mid-episode goes on as the original does."""
    games, actions = subject.games(), subject.actions()
    record(games, actions[:7], SEEDS)
    twins = (pickle.loads(pickle.dumps(games)), copy.deepcopy(games))
    original = record(games, actions, None)
    for twin in twins:
        require_same(original, record(twin, actions, None), "An environment and its copy", IN_THE_RECORD)


def snapshots(subject: Subject) -> None:
    """Other games that restore a snapshot go on as the original does. Solvers rely on it."""
    source, target = (subject.environment.make_games(1) for _ in range(2))
    frame, everyone = Frame(View(subject.description, "state"), 1), np.ones(1, bool)
    actions = subject.actions()[:8, :1].reshape(-1, 1, *subject.codec.low.shape)
    for games, seed in ((source, 1), (target, 2)):
        games.reset(everyone, np.array([seed], np.uint64), frame)
    for action in actions[:-1]:
        source.step(action, frame)
    saved, outcomes = source.snapshot(), []
    for games in (source, target):
        if games is target:
            games.restore(saved)
        games.step(actions[-1], frame)
        outcomes.append({"rewards": frame.rewards[None].copy(), "state": frame.observations[None].copy()})
    require_same(outcomes[0], outcomes[1], "A game and its restored snapshot", IN_THE_RECORD)

"""Best responses, and the profiles at which they come to rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.optimize.elementwise import find_root

from coopetition_gym.analysis.solver.games import Group, NormalForm
from coopetition_gym.analysis.solver.maximisation import THOROUGH, Resolution, maximise
from coopgym_core import Array

MOST_REGRETS = 150


def best_responses(game: NormalForm, profiles: Array, agents: Array, resolution: Resolution) -> tuple[Array, Array]:
    """For each profile, the best action of its entry in `agents`, and what that is worth to the agent."""
    rows = np.arange(len(profiles))

    def own_value(points: Array) -> Array:
        deviations = profiles[:, None].repeat(points.shape[1], axis=1)
        deviations[rows, :, agents] = points
        values: Array = game.values(deviations)[rows, :, agents]
        return values

    return maximise(own_value, profiles[rows, agents], game.baselines[agents], resolution)


def gains(game: NormalForm, profile: Array, agents: Sequence[int]) -> Array:
    """The most that each of these agents gains by deviating alone."""
    _, best = best_responses(game, np.tile(profile, (len(agents), 1, 1)), np.array(agents), THOROUGH)
    gained: Array = best - game.values(profile)[agents]
    return gained


def least_regret(game: NormalForm, start: Array) -> Array:
    """Minimises the sum of those gains. This finds an equilibrium that best responses run away from."""
    firsts = [group[0] for group in game.groups]

    def spread(shares: Array) -> Array:
        profile = np.empty_like(start)
        for group, action in zip(game.groups, shares.reshape(len(firsts), -1), strict=True):
            profile[group] = action
        return profile

    def regret(shares: Array) -> float:
        return float(gains(game, spread(shares), firsts).sum())

    guess = start[firsts].ravel()
    simplex = np.vstack([guess, guess + np.diag(np.where(guess < 0.5, 0.2, -0.2))])
    options: Any = {"initial_simplex": simplex, "xatol": 1e-8, "maxfev": MOST_REGRETS}
    found = minimize(regret, guess, method="Nelder-Mead", bounds=Bounds(0, 1), options=options)
    return spread(found.x)


def settle(game: NormalForm, starts: Array, groups: Sequence[Group], resolution: Resolution, sweeps: int) -> Array:
    """Lets the groups respond in turn, from each start, until none moves. A group's members act alike."""
    profiles, last_steps, moving = starts.copy(), np.zeros_like(starts), np.arange(len(starts))
    for _ in range(sweeps if sum(map(len, groups)) > 1 else 1):
        swept = profiles[moving]
        for group in groups:
            swept[:, group] = _common_response(game, swept, group, resolution)[:, None]
        steps = swept - profiles[moving]
        leaps = _leaps(swept, steps, last_steps[moving])[:, None, None]
        profiles[moving], last_steps[moving] = (swept + leaps * steps).clip(0, 1), steps * (leaps == 0)
        moving = moving[~resolution.is_negligible(steps, swept).all(axis=(1, 2))]
        if not len(moving):
            break
    return profiles


def _common_response(game: NormalForm, profiles: Array, group: Group, resolution: Resolution) -> Array:
    """A member's best response, cut short where it would overshoot if every member made it."""

    def move_from(actions: Array, rows: Array) -> Array:
        shared = profiles[rows]
        shared[:, group] = actions[:, None]
        move: Array = best_responses(game, shared, np.full(len(rows), group[0]), resolution)[0] - actions
        return move

    def pull(fraction: Array, rows: Array) -> Any:
        """How hard a member pulls onwards, once all have made this fraction of the move."""
        if not fraction.any():
            return (move[rows] ** 2).sum(axis=1)
        actions = start[rows] + fraction[:, None] * move[rows]
        further = move_from(actions, rows)
        return (further * move[rows] * ~resolution.is_negligible(further, actions)).sum(axis=1)

    start, fractions = profiles[:, group[0]], np.ones(len(profiles))
    move = move_from(start, np.arange(len(profiles)))
    rows = np.flatnonzero(~resolution.is_negligible(move, start).all(axis=1))
    if len(group) > 1 and len(rows):
        rest = find_root(pull, (0.0, 1.0), args=(rows,), tolerances={"xatol": 1e-9}, maxiter=3 * resolution.zooms)
        fractions[rows] = np.where(np.isnan(rest.x), 1, rest.x)  # There is no root when nobody overshoots.
    response: Array = start + fractions[:, None] * move
    return response


def _leaps(profiles: Array, steps: Array, last_steps: Array) -> Array:
    """How many more steps to take at once, where sweeps creep or swing along one line (Aitken's extrapolation)."""
    length, last_length = (np.linalg.norm(each, axis=(1, 2)) for each in (steps, last_steps))
    overlap = (steps * last_steps).sum(axis=(1, 2))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = overlap / last_length**2
        to_limit = np.where(ratio < 1, ratio / (1 - ratio), np.inf)
        sizeable = abs(steps) > 1e-3 * length[:, None, None]
        to_bound = np.where(sizeable, ((steps > 0) - profiles) / steps, np.inf).min(axis=(1, 2))
    in_line = (abs(overlap) > 0.999 * length * last_length) & (abs(ratio) > 0.5)
    return np.where(in_line, np.minimum(to_limit, to_bound), 0)

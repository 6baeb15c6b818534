"""The solution concepts: equilibria, the outcome under a leader, and the best profile for all."""

from dataclasses import dataclass, replace

import numpy as np

from coopetition_gym.analysis.solver.games import Group, NormalForm
from coopetition_gym.analysis.solver.maximisation import QUICK, ROUGH, THOROUGH, Resolution, improves, maximise
from coopetition_gym.analysis.solver.responses import gains, least_regret, settle
from coopgym_core import Array

TOLERANCE = 1e-7
"""A gain below this share of the largest value counts as none."""
NEAR_BOUND, SMALL_LEAD = 1e-6, 0.03
"""As shares of its range: a lead this near a bound may be on it, and one this small is searched again."""
LEAD_PRECISION = 2e-3
"""A lead that rounding blurs by more than this share of itself has not converged."""
SWEEPS, SHORT_SWEEPS, MOST_PASSES, FEW_GROUPS = 60, 8, 30, 4
HEAVY_ROUND, OPTIMUM_BUDGET = 200_000, 40_000_000
"""Limits on a game's cost times its number of groups. Past them, searches are rougher or shorter."""


@dataclass(frozen=True)
class CheckedProfile:
    profile: Array
    largest_gain: float
    converged: bool


def equilibria(game: NormalForm) -> list[CheckedProfile]:
    """The pure equilibria found: symmetric ones first, the best for all first among those. Else the nearest miss."""
    starts = np.array([game.baselines, np.zeros_like(game.baselines), np.ones_like(game.baselines)])
    found = _checked(game, settle(game, starts, game.groups, THOROUGH, SWEEPS), [])
    if len(game.groups) < len(game.low):
        sweeps = SHORT_SWEEPS if found[0].converged else SWEEPS
        tilted = _tilted(found[0].profile, game.groups)
        found += _checked(game, settle(game, tilted[None], game.individuals, THOROUGH, sweeps), found)
    if not any(each.converged for each in found) and len(game.groups) <= FEW_GROUPS:
        found += _checked(game, least_regret(game, game.baselines)[None], [])
    return [each for each in found if each.converged] or [min(found, key=lambda each: each.largest_gain)]


def _checked(game: NormalForm, profiles: Array, known: list[CheckedProfile]) -> list[CheckedProfile]:
    """The profiles that are new, with equilibria first, each kind in falling order of total value."""
    new: list[CheckedProfile] = []
    for profile in profiles:
        seen = (game.actions(each.profile) for each in (*known, *new) if each.converged)
        if not any(np.allclose(game.actions(profile), actions, rtol=1e-3, atol=1e-9) for actions in seen):
            new.append(_check(game, profile, list(range(len(profile)))))
    return sorted(new, key=lambda each: (not each.converged, -game.values(each.profile).sum()))


def _check(game: NormalForm, profile: Array, agents: list[int]) -> CheckedProfile:
    gain = float(gains(game, profile, agents).max())
    return CheckedProfile(profile, gain, bool(gain <= TOLERANCE * abs(game.values(profile)).max()))


def _tilted(profile: Array, groups: list[Group]) -> Array:
    """With some action shifted between two members of each group, to look for a lopsided equilibrium."""
    tilted = profile.copy()
    for first, second, *_ in (group for group in groups if len(group) > 1):
        shift = np.minimum(profile[first], 1 - profile[first]) / 2
        tilted[first] += shift
        tilted[second] -= shift
    return tilted


def stackelberg(game: NormalForm, leader: int, equilibrium: Array) -> CheckedProfile:
    """The leader's best commitment, given the equilibrium that the others then reach. The gain is a follower's."""
    followers = [agent for agent in range(len(equilibrium)) if agent != leader]
    groups = [[agent for agent in group if agent != leader] for group in _acting_alike(game, equilibrium)]
    groups = [group for group in groups if group]
    outer, inner = (ROUGH, ROUGH) if game.cost * len(groups) > HEAVY_ROUND else (QUICK, THOROUGH)

    def answered(commitments: Array, resolution: Resolution, sweeps: int) -> Array:
        starts = np.tile(equilibrium, (len(commitments), 1, 1))
        starts[:, leader] = commitments
        return settle(game, starts, groups, resolution, sweeps)

    def leaders_value(commitments: Array) -> Array:
        return game.values(answered(commitments[0], inner, SHORT_SWEEPS))[None, :, leader]

    commitment, _ = maximise(leaders_value, equilibrium[[leader]], game.baselines[[leader]], outer)
    scale = np.where((commitment > 0) & (commitment < SMALL_LEAD), 2 * commitment, 1)
    if (scale < 1).any():  # The scan is coarse near 0, so that part of the range is searched again, magnified.
        low_baseline = np.full_like(scale, 0.01)  # A scan crowds above its baseline, which must not be near the peak.
        magnified, _ = maximise(lambda points: leaders_value(points * scale), commitment / scale, low_baseline, outer)
        commitment = magnified * scale

    # The followers' answers carry rounding noise, which must not lure the leader just away from a bound.
    near_lowest = commitment < NEAR_BOUND * max(equilibrium.max(), commitment.max())
    at_bounds = np.select([near_lowest, commitment > 1 - NEAR_BOUND], [0.0, 1.0], commitment)
    profiles = answered(np.concatenate([at_bounds, commitment, commitment / 2]), THOROUGH, SWEEPS)
    at_bound, found, halved = game.values(profiles)[:, leader]
    solution = _check(game, profiles[int(improves(found, at_bound, by=TOLERANCE))], followers)

    # A peak's place is known to the square root of the noise in its height. That holds for the followers' answers,
    # which are in turn the noise in the leader's value, so rounding counts with its fourth root.
    is_inside = 0 < solution.profile[leader, 0] < 1
    is_blurred = np.spacing(abs(found)) > LEAD_PRECISION**4 * abs(found - halved)
    return replace(solution, converged=False) if is_inside and is_blurred else solution


def is_symmetric(game: NormalForm, profile: Array) -> bool:
    """Whether some agents are interchangeable, and all such act alike."""
    return len(game.groups) < len(profile) and all((profile[group] == profile[group[0]]).all() for group in game.groups)


def _acting_alike(game: NormalForm, profile: Array) -> list[Group]:
    return game.groups if is_symmetric(game, profile) else game.individuals


def best_common_profile(game: NormalForm, resolution: Resolution) -> Array:
    """The profile with the largest total among those in which every agent plays the same shares."""
    everyone = list(range(len(game.low)))
    profile: Array = _best_moves(game, np.tile(game.baselines[0], (len(everyone), 1)), [everyone], resolution)[0]
    return profile


def optimum(game: NormalForm, start: Array, resolution: Resolution) -> tuple[Array, bool]:
    """The profile with the largest total, and whether the search ended with no agent or group able to raise it."""
    profile, passes = start, min(OPTIMUM_BUDGET // (game.cost * len(game.groups)), MOST_PASSES)
    for _ in range(max(passes, 1)):
        groups = _acting_alike(game, profile)
        loners = [group[:1] for group in groups if len(group) > 1]
        moved = _best_moves(game, profile, groups + loners, resolution if passes else ROUGH)
        together = profile + np.multiply.outer([1, 0.5, 0.25, 2], (moved[: len(groups)] - profile).sum(axis=0))
        candidates = np.concatenate([[profile], together.clip(0, 1), moved])
        totals = game.values(candidates).sum(axis=1)
        profile = candidates[np.argmax(~improves(totals.max(), totals))]  # The first that nothing beats.
        if not improves(totals.max(), totals[0], by=resolution.least_gain):
            return profile, True
    return profile, not improves(totals.max(), totals[0], by=TOLERANCE)


def _best_moves(game: NormalForm, profile: Array, groups: list[Group], resolution: Resolution) -> Array:
    """For each group, the profile after it alone has moved to the action that is best for the total."""
    members = np.array([np.isin(range(len(profile)), group) for group in groups])[:, None, :, None]
    firsts = [group[0] for group in groups]

    def moved(points: Array) -> Array:
        return np.where(members, points[:, :, None], profile)

    best, _ = maximise(
        lambda points: game.values(moved(points)).sum(axis=2), profile[firsts], game.baselines[firsts], resolution
    )
    return moved(best[:, None])[:, 0]

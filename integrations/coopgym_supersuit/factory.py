"""What `adapt("supersuit", ...)` calls."""

from collections.abc import Callable
from typing import Any, Literal

import pydantic

import coopetition_gym as cg
from coopgym_core import Count, InputError, Keywords, keyword
from coopgym_supersuit.for_gymnasium import GymnasiumRows
from coopgym_supersuit.for_sb3 import SB3Rows
from coopgym_supersuit.rows import Rows


class Options(Keywords):
    num_games: Count = keyword("The games played at once.", 1)
    num_cpus: pydantic.NonNegativeInt = keyword("The processes that play them. With 0 or 1, this one does.", 0)
    base_class: Literal["stable_baselines3", "gymnasium"] = keyword("The vector API.", "stable_baselines3")
    wrappers: tuple[Callable[[Any], Any], ...] = keyword("What wraps each parallel environment, innermost first.", ())


def vectorize(env_id: str, **keywords: Any) -> SB3Rows | GymnasiumRows:
    options = Options.parse({key: keywords.pop(key) for key in Options.keywords() if key in keywords}, "supersuit")
    env = cg.make_parallel(env_id, **keywords)
    for wrap in options.wrappers:
        env = wrap(env)
    first, *others = ((env.observation_space(agent), env.action_space(agent)) for agent in env.possible_agents)
    if any(other != first for other in others):
        raise InputError(
            f"The agents of {env_id} have unequal bounds, and SuperSuit needs the same spaces for all. "
            "Use normalize=True, or the wrappers pad_observations_v0 and pad_action_space_v0."
        )
    rows = Rows(env, options.num_games, options.num_cpus)
    return SB3Rows(rows) if options.base_class == "stable_baselines3" else GymnasiumRows(rows)

"""What `adapt("supersuit", ...)` calls."""

from collections.abc import Callable
from typing import Any, Literal

import pydantic

import coopetition_gym as cg
from coopetition_gym.adapters import Source, take_bootstrap
from coopgym_core import Count, InputError, Keywords, keyword
from coopgym_supersuit.for_gymnasium import GymnasiumRows
from coopgym_supersuit.for_sb3 import SB3Rows
from coopgym_supersuit.rows import Rows


class Options(Keywords):
    num_games: Count = keyword("The games played at once.", 1)
    num_cpus: pydantic.NonNegativeInt = keyword("The processes that play them. With 0 or 1, this one does.", 0)
    base_class: Literal["stable_baselines3", "gymnasium"] = keyword("The vector API.", "stable_baselines3")
    autoreset: Literal["next_step", "same_step"] | None = keyword("When games restart. By default, as that API's do.")
    wrappers: tuple[Callable[[Any], Any], ...] = keyword("What wraps each parallel environment, innermost first.", ())


def vectorize(env_id: Source, **keywords: Any) -> SB3Rows | GymnasiumRows:
    options, bootstrap = Options.take(keywords, "supersuit"), take_bootstrap(keywords)
    for_sb3 = options.base_class == "stable_baselines3"
    if for_sb3 and options.autoreset == "next_step":
        raise InputError("A VecEnv restarts a game in the step that ends it. next_step needs base_class='gymnasium'.")
    game = cg.make_parallel(env_id, **keywords)
    env: Any = game
    for wrap in options.wrappers:
        env = wrap(env)
    first, *others = ((env.observation_space(agent), env.action_space(agent)) for agent in env.possible_agents)
    if any(other != first for other in others):
        raise InputError(
            f"The agents of {game.environment.id} have unequal bounds, and SuperSuit needs the same spaces for all. "
            "Use normalize=True, or the wrappers pad_observations_v0 and pad_action_space_v0."
        )
    delay_restart = not for_sb3 and options.autoreset != "same_step"
    rows = Rows(env, options.num_games, options.num_cpus, delay_restart, bootstrap)
    vector = SB3Rows(rows, options.wrappers) if for_sb3 else GymnasiumRows(rows)
    vector.fixed_names = game.fixed_names | {"render_mode", "bootstrap", *Options.keywords()}  # Games are copies.
    return vector

"""Makes an environment for each API and framework."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from coopetition_gym.catalogue.sources import Source, is_installed, resolve
from coopetition_gym.policies.lookup import resolve_partners
from coopgym_core import plugins

if TYPE_CHECKING:
    from coopgym_farama.aec import TurnGame
    from coopgym_farama.joint import JointEnv, SummedEnv
    from coopgym_farama.parallel import ParallelGame
    from coopgym_farama.summed_vector import SummedVectorEnv
    from coopgym_farama.vector import VectorGames


def make(env_id: Source, **keywords: Any) -> "JointEnv":
    """A `gymnasium.Env` over all agents, whose reward has an entry for each.

    Beside the environment's own keywords, every `make*` function takes `observation`, `normalize`, `discrete`,
    `partners` and `render_mode`. `env_id` may be the path of a scenario file.
    """
    env: JointEnv = _build("joint", env_id, keywords)
    return env


def make_parallel(env_id: Source, observation: str = "full", **keywords: Any) -> "ParallelGame":
    """A PettingZoo environment in which all agents move at once."""
    env: ParallelGame = _build("parallel", env_id, {"observation": observation, **keywords})
    return env


def make_aec(env_id: Source, observation: str = "full", **keywords: Any) -> "TurnGame":
    """A PettingZoo environment in which agents move in turn, and see earlier moves unless `reveal_moves=False`."""
    env: TurnGame = _build("aec", env_id, {"observation": observation, **keywords})
    return env


def make_vector(
    env_id: Source,
    num_games: int,
    observation: str = "local",
    autoreset: str = "same_step",
    per_game: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> "VectorGames":
    """A batch of games. `per_game` gives each its own value of some keywords."""
    options = {"num_games": num_games, "observation": observation, "autoreset": autoreset, "per_game": per_game}
    games: VectorGames = _build("vector", env_id, options | keywords)
    return games


def adapt(name: str, env_id: Source, **options: Any) -> Any:
    """An environment for a framework, with the local view and normalised unless the options say otherwise."""
    return _build(name, env_id, {"observation": "local", "normalize": True, **options})


def make_summed(env_id: Source, **keywords: Any) -> "SummedEnv":
    """What `gymnasium.make` calls."""
    env: SummedEnv = _build("gymnasium", env_id, keywords)
    return env


def make_summed_vector(env_id: Source, num_envs: int = 1, **keywords: Any) -> "SummedVectorEnv":
    """What `gymnasium.make_vec` calls."""
    games: SummedVectorEnv = _build("gymnasium-vector", env_id, {"num_games": num_envs, **keywords})
    return games


def _build(adapter: str, source: Source, options: Mapping[str, Any]) -> Any:
    factory = plugins.get("adapter", adapter).load()
    model, keywords = resolve(source, options)
    if keywords.get("partners") is not None:
        own = {name: value for name, value in keywords.items() if name in model.keywords()}
        keywords["partners"] = resolve_partners(keywords["partners"], model.configure(**own))
    return factory(model.id if is_installed(model) else model, **keywords)

"""Lists the environments in Gymnasium's and PettingZoo's registries.

Each has two ids there: its own, and one in our namespace, which no other library can have taken. This module runs while
the toolkit is being imported, so it names the toolkit's functions only as text.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
import pettingzoo

from coopgym_core.host.registry import qualified_id

FACTORIES = "coopetition_gym.apis.factories"


def register(env_id: str) -> None:
    """Add an environment to each registry. An id that another library has taken is left to it, with a warning."""
    safe_id = qualified_id(env_id)
    if safe_id in gymnasium.registry:  # Two plugins claim it, which is an error when it is made.
        return
    for name in _free_ids(env_id, safe_id, "Gymnasium", gymnasium.registry):
        # The environment checks the order of calls and its own inputs. Without Gymnasium's wrappers for that,
        # `gymnasium.make` returns the environment itself, which can refuse an assignment to a keyword.
        gymnasium.register(
            name,
            entry_point=f"{FACTORIES}:make_summed",
            vector_entry_point=f"{FACTORIES}:make_summed_vector",
            kwargs={"env_id": env_id},
            order_enforce=False,
            disable_env_checker=True,
        )
    if hasattr(pettingzoo, "register"):  # Older releases have no registry.
        for api, registry in (("parallel", pettingzoo.parallel_registry), ("aec", pettingzoo.aec_registry)):
            for name in _free_ids(env_id, safe_id, f"PettingZoo's {api} API", registry):
                pettingzoo.register(api, name, f"{FACTORIES}:make_{api}", kwargs={"env_id": env_id})


def _free_ids(env_id: str, safe_id: str, library: str, registry: Mapping[str, Any]) -> list[str]:
    unversioned = env_id.rpartition("-v")[0]  # Gymnasium refuses to add a version to a name that has none.
    if env_id not in registry and unversioned not in registry:
        return [safe_id, env_id]
    warnings.warn(f"Another library has registered {env_id} with {library}. Ours is {safe_id}.", stacklevel=2)
    return [safe_id]

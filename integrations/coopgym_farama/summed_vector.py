"""What `gymnasium.make_vec` gives: a native batch of the registered environments, with one reward a game."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from coopgym_core import Array
from coopgym_farama.vector import AUTORESET_MODES, Infos, VectorGames


class SummedVectorEnv(VectorGames):
    """Infos follow Gymnasium's convention: `_key` says for which games `key` is valid."""

    _for_each_agent = False

    def __init__(self, env_id: str, num_games: int = 1, observation: str = "full", **keywords: Any) -> None:
        if "autoreset" not in keywords:
            mode = AutoresetMode(keywords.pop("autoreset_mode", AutoresetMode.NEXT_STEP))
            keywords["autoreset"] = next(name for name, known in AUTORESET_MODES.items() if known is mode)
        super().__init__(env_id, num_games, observation, **keywords)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Array, Infos]:
        observations, infos = super().reset(seed=seed, options=options)
        infos.pop("final_obs", None)
        return observations, self._masked(infos | {"rewards": np.zeros((self.num_games, self.n_agents))})

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Infos]:
        observations, rewards, terminated, truncated, infos = super().step(actions)
        final_observations, ended = infos.pop("final_obs", None), terminated | truncated
        infos = self._masked(infos | {"rewards": rewards})
        if final_observations is not None and ended.any():
            infos |= {
                "final_obs": final_observations,
                "_final_obs": ended,
                "final_info": infos.copy(),
                "_final_info": ended,
            }
        return observations, np.einsum("ga->g", rewards), terminated, truncated, infos

    def _masked(self, infos: Infos) -> Infos:
        masks = np.ones((len(infos), self.num_games), bool)
        return infos | {f"_{key}": mask for key, mask in zip(infos, masks, strict=True)}

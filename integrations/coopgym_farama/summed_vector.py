"""What `gymnasium.make_vec` gives: a native batch of the registered environments, with one reward a game."""

from typing import Any, Literal

import numpy as np
from gymnasium.vector import AutoresetMode

from coopetition_gym.catalogue.sources import Source
from coopgym_core import Array, Count, InputError, Keywords
from coopgym_farama.vector import AUTORESET_MODES, Infos, VectorGames


class GymnasiumOptions(Keywords):
    """Gymnasium's own keywords for a vector environment. A limit of -1 is its way of asking for none."""

    autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP
    max_episode_steps: Count | Literal[-1] | None = None


class SummedVectorEnv(VectorGames):
    """Infos follow Gymnasium's convention: `_key` says for which games `key` is valid."""

    _for_each_agent = False

    def __init__(self, env_id: Source, num_games: int = 1, observation: str = "full", **keywords: Any) -> None:
        if "autoreset" in keywords and "autoreset_mode" in keywords:
            raise InputError("autoreset and autoreset_mode are the same option. Give one of them.")
        options = GymnasiumOptions.take(keywords, "make_vec")
        autoreset = next(name for name, mode in AUTORESET_MODES.items() if mode is options.autoreset_mode)
        super().__init__(env_id, num_games, observation, **{"autoreset": autoreset, **keywords})
        self._time_limit = None if options.max_episode_steps == -1 else options.max_episode_steps

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Array, Infos]:
        observations, infos = super().reset(seed=seed, options=options)
        infos.pop("final_obs", None)
        return observations, self._masked(infos | {"rewards": np.zeros((self.num_envs, self.n_agents))})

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
        masks = np.ones((len(infos), self.num_envs), bool)
        return infos | {f"_{key}": mask for key, mask in zip(infos, masks, strict=True)}

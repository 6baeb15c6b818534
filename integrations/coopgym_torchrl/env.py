"""A batch of games as a TorchRL environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torchrl.envs import EnvBase

import coopetition_gym as cg
from coopetition_gym.adapters import BatchAdapter, Source, refuse_reset_options, take_bootstrap
from coopgym_core import Array, InputError, Keywords, keyword, unknown
from coopgym_torchrl import specs
from coopgym_torchrl.specs import FLAGS, GROUP


class Options(Keywords):
    state: bool = keyword("Whether to give the global state, for centralised critics.", True)
    info_keys: tuple[str, ...] | None = keyword("The infos to give. By default, all.", None)


class GamesEnv(BatchAdapter, EnvBase):  # type: ignore[misc]
    """Its batch size is [games], and that of the group "agents" is [games, agents]."""

    def __init__(self, env_id: Source, num_games: int = 1, device: str | torch.device = "cpu", **keywords: Any) -> None:
        if "autoreset" in keywords:
            raise InputError("torchrl takes no autoreset: TorchRL restarts finished games itself.")
        options, bootstrap = Options.take(keywords, "torchrl"), take_bootstrap(keywords)
        games = cg.make_vector(env_id, num_games, autoreset="off", **keywords)
        super().__init__(device=cg.check_device(device), batch_size=[games.num_games])
        self.games, self.options, self.bootstrap = games, options, bootstrap
        self.group_map, self.n_agents = {GROUP: list(games.possible_agents)}, games.n_agents
        self._set_seed(None)

        infos = games.blank_infos()
        self._info_keys = tuple(infos) if options.info_keys is None else options.info_keys
        for key in set(self._info_keys) - set(infos):
            raise unknown("info", key, infos)
        self.observation_spec = specs.observation_spec(games, options.state, self._chosen(infos)).to(self.device)
        self.action_spec = specs.action_spec(games).to(self.device)
        self.reward_spec = specs.reward_spec(games).to(self.device)
        self.done_spec = specs.done_spec(games).to(self.device)
        self.fixed_names = games.fixed_names | {"bootstrap", *Options.keywords()}

    def resume(self, state: Mapping[str, Any]) -> None:
        super().resume(state)
        self._set_seed(None)

    def _set_seed(self, seed: Any) -> None:
        """Each game takes it at its next reset. With `static_seed=True` it may be a list, with one for each game."""
        self._seed, self._awaiting_seed = seed, np.full(self.games.num_games, seed is not None)

    def _reset(self, tensordict: TensorDict | None = None, seed: Any = None, options: Any = None) -> TensorDict:
        """`seed` and `options` are Gymnasium's keywords, which TorchRL's `reset` passes on."""
        refuse_reset_options(options)
        if seed is not None:
            self._set_seed(seed)
        mask = self._reset_mask(tensordict)
        if self.resuming:
            mask, self.resuming = np.zeros_like(mask), False
        seeded = mask & self._awaiting_seed
        if seeded.any():
            self.games.reset(seed=self._seed, options={"reset_mask": seeded})
            self._awaiting_seed &= ~seeded
        observations, infos = self.games.reset(options={"reset_mask": mask & ~seeded})
        return self._output(observations, infos, np.zeros((len(FLAGS), len(mask)), bool))

    def _reset_mask(self, tensordict: TensorDict | None) -> Array:
        for key in ("_reset", (GROUP, "_reset")):
            if tensordict is not None and (given := tensordict.get(key, None)) is not None:
                mask: Array = given.numpy(force=True).reshape(self.games.num_games, -1).any(axis=1)
                return mask
        return np.ones(self.games.num_games, bool)

    def _step(self, tensordict: TensorDict) -> TensorDict:
        if "_step" in tensordict.keys() and not tensordict["_step"].all():  # noqa: SIM118
            raise InputError("Games step together. Use break_when_any_done=False in place of break_when_all_done.")
        actions = specs.flat_actions(tensordict, self.games)
        if len(self.games.action_axes) == 1 and actions.shape[2:] == (1,):
            actions = actions.squeeze(-1)
        observations, rewards, terminated, truncated, infos = self.games.step(actions)
        done = terminated | truncated
        flags = np.array([done, terminated if self.bootstrap else done, truncated])
        return self._output(observations, infos, flags, reward=rewards[..., None].astype(np.float32))

    def _output(self, observations: Array, infos: dict[str, Array], flags: Array, **group: Array) -> TensorDict:
        """Every array is new, so the tensors can share their memory."""
        root = dict(zip(FLAGS, flags[..., None], strict=True))
        group |= dict(zip(FLAGS, flags[..., None, None].repeat(self.n_agents, axis=2), strict=True))
        if self.options.state:
            root["state"] = self.games.state()
        nested = {GROUP: self._tensors(group | {"observation": observations}, self.n_agents)}
        if self._info_keys:
            nested["info"] = self._tensors(self._chosen(infos))
        return self._tensors(root, **nested)

    def _chosen(self, infos: dict[str, Array]) -> dict[str, Array]:
        """The infos that were asked for, with real numbers as float32."""
        return {
            key: infos[key].astype(np.float32) if infos[key].dtype == float else infos[key] for key in self._info_keys
        }

    def _tensors(self, arrays: dict[str, Array], *inner_shape: int, **nested: TensorDict) -> TensorDict:
        tensors = {key: torch.from_numpy(values) for key, values in arrays.items()}
        return TensorDict(tensors | nested, (*self.batch_size, *inner_shape), device=self.device)

    def render(self) -> Any:
        """A text or a picture for each game."""
        return self.games.render()

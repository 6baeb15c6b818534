"""Times sampling through TorchRL and SB3, policy included, beside a do-nothing batch and the PettingZoo route.

python benchmarks/sampling.py [ID] [GAMES]

The do-nothing batch returns a new copy of the first observation at every step. Endings cost the frameworks much, so it
replays those of real games under the same exploration: little noise gives whole episodes, and more gives collapses.
"""

import itertools
import math
import sys
import warnings
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from tensordict import TensorDict
from torchrl.collectors import Collector
from torchrl.envs import EnvBase, PettingZooWrapper, SerialEnv

import coopetition_gym as cg
from coopgym_torchrl.modules import NoisyMeans, make_actor
from timing import Call, print_table, seconds_per_call

NOISES = (0.03, 0.3)
GENERIC_GAMES = 8  # The generic routes step game by game, so more games gain them little.


def record_endings(env_id: str, num_games: int, noise: float) -> np.ndarray:
    """Terminated and truncated as [rounds, 2, games], over one horizon once the games are under way."""
    games, random = cg.adapt("vector", env_id, num_games=num_games), np.random.default_rng(0)
    horizon = cg.describe(env_id)["keywords"]["max_steps"]["value"]
    games.reset(seed=0)
    flags = [games.step(random.normal(0, noise, games.action_space.shape))[2:4] for _ in range(3 * horizon)]
    return np.array(flags[-horizon:])


class IdleTorchEnv(EnvBase):
    def __init__(self, like: EnvBase, endings: np.ndarray) -> None:
        super().__init__(device=like.device, batch_size=like.batch_size)
        for name in ("observation", "action", "reward", "done"):
            setattr(self, f"full_{name}_spec", getattr(like, f"full_{name}_spec").clone())
        self.first = like.reset()
        self.rounds = itertools.cycle([self._round(*flags) for flags in torch.from_numpy(endings)])

    def _round(self, terminated: torch.Tensor, truncated: torch.Tensor) -> TensorDict:
        output = self.first.copy().update(self.full_reward_spec.zero())
        for name, flag in {"terminated": terminated, "truncated": truncated, "done": terminated | truncated}.items():
            output[name] = flag[:, None]
            output["agents", name] = flag[:, None, None].repeat(1, output["agents"].shape[1], 1)
        return output

    def _reset(self, tensordict: TensorDict | None = None) -> TensorDict:
        return self.first.clone()

    def _step(self, tensordict: TensorDict) -> TensorDict:
        return next(self.rounds).clone()

    def _set_seed(self, seed: int | None) -> None:
        pass


class IdleVecEnv(VecEnvWrapper):
    """It never steps the environment that it wraps."""

    def __init__(self, like: VecEnv, endings: np.ndarray) -> None:
        super().__init__(like)
        self.first = like.reset()
        self.rounds = itertools.cycle(endings.repeat(like.rows_per_game, axis=-1))

    def reset(self) -> np.ndarray:
        return self.first

    def step_async(self, actions: np.ndarray) -> None:
        pass

    def step_wait(self) -> Any:
        terminated, truncated = next(self.rounds)
        infos, dones = [{} for _ in range(self.num_envs)], terminated | truncated
        for row in dones.nonzero()[0].tolist():
            infos[row] = {"terminal_observation": self.first[row], "TimeLimit.truncated": not terminated[row]}
        return self.first.copy(), np.zeros(self.num_envs, np.float32), dones, infos


def torchrl_samplers(env_id: str, noise: float, endings: np.ndarray, **options: Any) -> list[Call]:
    def generic_game() -> PettingZooWrapper:
        parallel = cg.adapt("parallel", env_id)
        return PettingZooWrapper(parallel, group_map={"agents": parallel.possible_agents})

    def sampler(env: EnvBase) -> Call:
        frames = env.batch_size[0] * len(endings)
        return iter(Collector(env, actor, frames_per_batch=frames)).__next__

    native = cg.adapt("torchrl", env_id, num_games=endings.shape[-1], **options)
    actor = make_actor(NoisyMeans(native, hidden=64, shared=True, noise=noise))
    return [sampler(env) for env in (native, IdleTorchEnv(native, endings), SerialEnv(GENERIC_GAMES, generic_game))]


def sb3_samplers(env_id: str, noise: float, endings: np.ndarray) -> list[Call]:
    def sampler(env: VecEnv) -> Call:
        exploration, rounds = {"log_std_init": math.log(noise)}, len(endings)
        model = PPO("MlpPolicy", env, n_steps=rounds, batch_size=rounds, policy_kwargs=exploration, device="cpu")
        _, callback = model._setup_learn(0)
        return lambda: model.collect_rollouts(env, callback, model.rollout_buffer, rounds)

    native = cg.adapt("sb3", env_id, num_games=endings.shape[-1])
    generic = cg.adapt("supersuit", env_id, num_games=GENERIC_GAMES)
    return [sampler(env) for env in (native, IdleVecEnv(native, endings), generic)]


def main(env_id: str = "TrustDilemma-v0", num_games: int | str = 1024) -> None:
    warnings.filterwarnings("ignore", "PettingZoo in TorchRL is tested|The env passed to Collector")
    torch.set_num_threads(1)
    games, rows = int(num_games), []
    for noise in NOISES:
        endings = record_endings(env_id, games, noise)
        routes = {
            "TorchRL": torchrl_samplers(env_id, noise, endings),
            "TorchRL, no state or infos": torchrl_samplers(env_id, noise, endings, state=False, info_keys=[]),
            "SB3": sb3_samplers(env_id, noise, endings),
        }
        for name, samplers in routes.items():
            native, idle, generic = (seconds / len(endings) for seconds in seconds_per_call(*samplers))
            speeds = (f"{speed:,.0f}" for speed in (games / native, games / idle, GENERIC_GAMES / generic))
            rows.append((name, noise, *speeds, f"{idle / native:.0%}"))
    columns = ("Route", "Noise", "Native", "Do-nothing", f"PettingZoo, {GENERIC_GAMES} games", "Ratio (goal 80%)")
    print_table(f"Game steps a second on {env_id}, {games:,} games, one torch thread", columns, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])

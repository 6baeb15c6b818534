"""Random streams and metrics, under RLlib's own env runners."""

import numpy as np
import pytest
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.tune import register_env

import coopetition_gym as cg
from coopgym_rllib.env import CoopetitionEnv
from coopgym_rllib.metrics import CoopetitionMetrics
from coopgym_rllib.policies import shared

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("private_ray")]


class Wrapping(MultiAgentEnv):
    """A user's environment, which passes on only the keywords of RLlib's context."""

    def __init__(self, context):
        super().__init__()
        self.inner = cg.adapt("rllib", "TrustDilemma-v0", **context)
        for name in ("game", "agents", "possible_agents", "observation_spaces", "action_spaces", "reset", "step"):
            setattr(self, name, getattr(self.inner, name))


ROUTES = {
    "id": ("coopgym_rllib:rllib/TrustDilemma-v0", {}),
    "class": (CoopetitionEnv, {"env_id": "TrustDilemma-v0"}),
    "register_env": ("registered", {}),
    "own_class": (Wrapping, {}),
}


def runner_config(route="id", **env_config):
    register_env("registered", lambda context: cg.adapt("rllib", "TrustDilemma-v0", **context))
    env, own = ROUTES[route]
    config = PPOConfig().environment(env, env_config=own | env_config).multi_agent(**shared())
    return config.env_runners(num_env_runners=0, num_envs_per_env_runner=3).rl_module(
        model_config={"fcnet_hiddens": [8]}
    )


def episode_seeds(config, seed, runner):
    sampler = MultiAgentEnvRunner(config.copy().debugging(seed=seed), worker_index=runner)
    sampler.sample(num_timesteps=1)
    return [int(env.unwrapped.game.batch.seeds[0]) for env in sampler.env.envs]


@pytest.mark.parametrize("route", ROUTES)
def test_every_game_on_every_runner_has_its_own_stream(route):
    config = runner_config(route)
    runs = [episode_seeds(config, seed, runner) for seed in (7, 8, None) for runner in (1, 2)]
    runs.append(episode_seeds(config, None, 1))
    assert len({seed >> 16 for seeds in runs for seed in seeds}) == 3 * len(runs)  # Later episodes count upwards.
    assert episode_seeds(config, 7, 1) == runs[0]


@pytest.mark.parametrize("route", ROUTES)
def test_whole_episodes_never_repeat(route):
    config = runner_config(route, max_steps=2, partners=["constant:0.2", "constant:0.5", "constant:0.8"])
    config.env_runners(num_envs_per_env_runner=1, batch_mode="complete_episodes").debugging(seed=0)
    sampler = MultiAgentEnvRunner(config, worker_index=1)
    seeds, partners = set(), set()
    for _ in range(20):
        (episode,) = sampler.sample()
        seeds.add(int(sampler.env.envs[0].unwrapped.game.batch.seeds[0]))
        partners.add(float(episode.get_observations(-1)["agent_0"][1]))
    assert (len(seeds), len(partners)) == (20, 3)


def test_metrics_are_means_over_whole_episodes():
    ended = []

    class Recorder(RLlibCallback):
        def on_episode_end(self, *, episode, env_runner, **context):
            ended.append((env_runner.config.in_evaluation, episode.get_infos(-1)["agent_0"]["episode_summary"]))

    # An untrained policy collapses at uneven times, so that samples of five rounds hold unlike numbers of episodes.
    config = runner_config().callbacks([CoopetitionMetrics, Recorder]).debugging(seed=0)
    config.env_runners(rollout_fragment_length=5).training(train_batch_size_per_learner=300, num_epochs=1)
    algorithm = config.evaluation(evaluation_interval=1, evaluation_duration=4).build_algo()
    for _ in range(2):
        ended.clear()
        result = algorithm.train()
        for in_evaluation, part in ((False, result), (True, result["evaluation"])):
            summaries = [summary for where, summary in ended if where == in_evaluation]
            means = part["env_runners"]["coopetition"]
            for name in ("true_return_mean", "mean_trust", "final_trust", "cooperation_rate"):
                assert means[name] == pytest.approx(np.mean([summary[name] for summary in summaries]))
            returns = [summary["true_return"]["agent_1"] for summary in summaries]
            assert means["true_return"]["agent_1"] == pytest.approx(np.mean(returns))
            assert means["episodes"] == len(summaries)
    algorithm.stop()

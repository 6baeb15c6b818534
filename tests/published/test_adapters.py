"""Every published game plays through each framework's adapter as it does through `make`."""

import gymnasium
import numpy as np
import pytest

import coopetition_gym as cg
from adapter_checks import SEEDS, SHORT, assert_close, reference
from coopetition_gym.catalogue.sources import flat_id

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("env_id", cg.list_environments(namespace="published"))]


@pytest.mark.parametrize(("adapter", "options"), [("sb3", {"step_infos": True}), ("supersuit", {})])
def test_adapters_with_a_row_for_each_agent(env_id, adapter, options):
    expected = reference(env_id, **SHORT)
    env = cg.adapt(adapter, env_id, num_games=len(SEEDS), **options, **SHORT)
    env.seed(SEEDS)
    env.reset()
    for actions, rewards in zip(expected.actions, expected.rewards, strict=True):
        infos = env.step(actions.reshape(env.num_envs, -1))[3]
        assert_close([info["true_rewards"] for info in infos], rewards.repeat(rewards.shape[1], axis=0))
    env.close()


def test_torchrl(env_id):
    import torch
    from torchrl.envs import check_env_specs

    expected = reference(env_id, **SHORT)
    env = cg.adapt("torchrl", env_id, num_games=len(SEEDS), **SHORT)
    check_env_specs(env)
    env.set_seed(SEEDS, static_seed=True)
    now = env.reset()
    for actions, rewards in zip(expected.actions, expected.rewards, strict=True):
        now["agents", "action"] = torch.from_numpy(actions[..., None])
        played, now = env.step_and_maybe_reset(now)
        assert_close(played["next", "info", "true_rewards"], rewards)


def test_rllib(env_id):
    from ray.rllib.utils.pre_checks.env import check_multiagent_environments

    expected = reference(env_id, rounds=SHORT["max_steps"], **SHORT)
    env = gymnasium.make(f"coopgym_rllib:rllib/{flat_id(env_id)}", **SHORT)
    check_multiagent_environments(env)
    env.reset(seed=SEEDS[0])
    unit = cg.make(env_id).endowments.mean()
    for actions, rewards in zip(expected.actions[:, 0], expected.rewards[:, 0], strict=True):
        paid = env.step(dict(zip(env.possible_agents, actions[:, None], strict=True)))[1]
        assert_close(unit * np.array(list(paid.values())), rewards)

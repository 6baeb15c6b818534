"""TorchRL's `GymEnv` takes our ids with the keywords that it takes for a standard environment."""

import pytest
import torch
from torchrl.envs import GymEnv, check_env_specs

import coopetition_gym as cg


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"frame_skip": 2},
        {"device": "cpu", "categorical_action_encoding": True},
        {"disable_env_checker": False, "max_episode_steps": 5},
        pytest.param({"from_pixels": True, "pixels_only": False}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_it_gives_the_keys_and_shapes_of_the_control(keywords):
    rollouts = []
    for env in (GymEnv("Pendulum-v1", **keywords), GymEnv("TrustDilemma-v0", normalize=True, **keywords)):
        check_env_specs(env)
        env.reset(seed=0)
        rollouts.append(env.rollout(3, break_when_any_done=False))
    control, ours = rollouts
    assert set(ours.keys(True, True)) == set(control.keys(True, True))
    assert ours["next", "reward"].shape == control["next", "reward"].shape


def test_it_pays_what_the_game_pays():
    env, game = GymEnv("coopetition_gym:TrustDilemma-v0", frame_skip=2), cg.make("TrustDilemma-v0")
    game.reset(seed=0)
    paid = env.step(env.reset(seed=0).set("action", torch.tensor([50.0, 60.0])))["next", "reward"]
    assert paid.item() == pytest.approx(sum(game.step([50, 60])[1].sum() for _ in range(2)))

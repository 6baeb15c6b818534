"""Each of Gymnasium's wrappers that works on a standard environment works on ours."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import VectorEnv

import coopetition_gym as cg

pytestmark = pytest.mark.filterwarnings("ignore")
ROUNDS = 3
RENDERING = (
    "AddRenderObservation",
    "AddWhiteNoise",
    "HumanRendering",
    "ObstructView",
    "RecordVideo",
    "RenderCollection",
)
CONVERTING = ("ArrayConversion", "JaxToNumpy", "JaxToTorch", "NumpyToTorch")
# These need images, dicts or JAX arrays from the environment, so the control fails too.
FOR_OTHER_SPACES = {
    "AtariPreprocessing", "FilterObservation", "GrayscaleObservation", "JaxToNumpy", "JaxToTorch", "ResizeObservation",
}  # fmt: skip


def arguments(name, env, folder):
    """What a wrapper needs beside the environment."""
    shape = (env.single_observation_space if isinstance(env, VectorEnv) else env.observation_space).shape
    halve = {"func": lambda values: values / 2}
    return {
        "AddWhiteNoise": {"probability_of_noise_per_pixel": 0.1},
        "ArrayConversion": {"env_xp": np, "target_xp": np},
        "ClipReward": {"min_reward": -1, "max_reward": 1},
        "DelayObservation": {"delay": 1},
        "DiscretizeAction": {"bins": 3},
        "DiscretizeObservation": {"bins": 2},
        "DtypeObservation": {"dtype": np.float64},
        "FrameStackObservation": {"stack_size": 2},
        "MaxAndSkipObservation": {"skip": 2},
        "ObstructView": {"obstructed_pixels_ratio": 0.1, "obstruction_width": 20},
        "RecordVideo": {"video_folder": str(folder), "disable_logger": True},
        "RepeatAction": {"num_repeats": 2},
        "RescaleAction": {"min_action": 0.0, "max_action": 1.0},
        "RescaleObservation": {"min_obs": 0.0, "max_obs": 1.0},
        "ReshapeObservation": {"shape": (1, *shape)},
        "StickyAction": {"repeat_action_probability": 0.5},
        "TimeLimit": {"max_episode_steps": 2},
        "TransformAction": halve | {"action_space": env.action_space},
        "TransformObservation": halve | {"observation_space": env.observation_space},
        "TransformReward": halve,
        "VectorizeTransformAction": {"wrapper": wrappers.ClipAction},
        "VectorizeTransformObservation": {"wrapper": wrappers.FlattenObservation},
        "VectorizeTransformReward": {"wrapper": wrappers.ClipReward, "max_reward": 1},
    }.get(name, {})


def play_through(module, name, env, folder):
    """Wrap the environment, and play beyond the end of an episode."""
    with closing(getattr(module, name)(env, **arguments(name, env, folder))) as wrapped:
        wrapped.action_space.seed(0)
        observation, _ = wrapped.reset(seed=0)
        for _ in range(ROUNDS + 1):
            action = wrapped.action_space.sample()
            if name == "NumpyToTorch":
                action = pytest.importorskip("torch").as_tensor(action)
            observation, reward, terminated, truncated, _ = wrapped.step(action)
            assert np.isfinite(np.asarray(reward)).all()
            assert np.shape(observation) == wrapped.observation_space.shape
            if not isinstance(env, VectorEnv) and (terminated or truncated):
                wrapped.reset()
        if wrapped.render_mode:
            wrapped.render()


def names(module):
    heavy = RENDERING + CONVERTING
    listed = sorted(set(module.__all__) - FOR_OTHER_SPACES - {"vector"})
    return [pytest.param(name, marks=pytest.mark.slow) if name in heavy else name for name in listed]


@pytest.fixture
def shown(name, monkeypatch):
    """The keywords that a wrapper needs to see pictures. No window is opened."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    return {"render_mode": "rgb_array"} if name in RENDERING else {}


@pytest.mark.parametrize("name", names(wrappers))
def test_a_single_wrapper(name, shown, tmp_path):
    play_through(wrappers, name, gymnasium.make("Pendulum-v1", max_episode_steps=ROUNDS, **shown), tmp_path / "control")
    play_through(wrappers, name, gymnasium.make("TrustDilemma-v0", max_steps=ROUNDS, **shown), tmp_path / "ours")


VECTOR_FORMS = {
    "native": lambda **keywords: gymnasium.make_vec("TrustDilemma-v0", 2, **keywords),
    "sync": lambda **keywords: gymnasium.make_vec("TrustDilemma-v0", 2, "sync", **keywords),
    "supersuit": lambda **keywords: cg.adapt("supersuit", "TrustDilemma-v0", base_class="gymnasium", **keywords),
}


@pytest.mark.parametrize("name", names(wrappers.vector))
def test_a_vector_wrapper(name, shown, tmp_path):
    control = gymnasium.make_vec("Pendulum-v1", 2, max_episode_steps=ROUNDS, **shown)
    play_through(wrappers.vector, name, control, tmp_path / "control")
    for form, make in VECTOR_FORMS.items():
        play_through(wrappers.vector, name, make(max_steps=ROUNDS, **shown), tmp_path / form)
        assert name != "RecordVideo" or list((tmp_path / form).glob("*.mp4"))


@pytest.mark.parametrize("form", VECTOR_FORMS)
def test_episode_statistics_count_every_round_of_every_episode(form):
    env = wrappers.vector.RecordEpisodeStatistics(VECTOR_FORMS[form](max_steps=ROUNDS, normalize=True))
    env.reset(seed=0)
    rewards = [env.step(np.zeros(env.action_space.shape))[1][0] for _ in range(3 * ROUNDS + 2)]
    assert list(env.length_queue) == [ROUNDS] * 6
    assert env.return_queue[-2] == pytest.approx(sum(rewards[:ROUNDS]))

"""What holds for every API and adapter: assignments, environments as objects, and the shared options."""

from contextlib import closing
from functools import partial

import gymnasium
import numpy as np
import pettingzoo
import pytest
import torch

import coopetition_gym as cg
from coopgym_core import environment_class

ID = "TrustDilemma-v0"
ADAPTERS = {name: partial(cg.adapt, name) for name in ("joint", "parallel", "aec", "vector", "torchrl", "sb3")} | {
    "supersuit": partial(cg.adapt, "supersuit"),
    "supersuit-gymnasium": partial(cg.adapt, "supersuit", base_class="gymnasium"),
}
MAKERS = ADAPTERS | {"gymnasium.make": gymnasium.make, "gymnasium.make_vec": gymnasium.make_vec}
ACTIONS = np.array([[0.5, -0.25], [0.25, 0.5], [0.0, 0.75]], np.float32)


class Generous(environment_class(ID)):
    defaults = {"gamma": 0.9}


def play(env):
    """Each agent's last observation and last reward, after `ACTIONS` in one game."""
    agents = ["agent_0", "agent_1"]
    env.reset()
    for actions in ACTIONS:
        if isinstance(env, pettingzoo.AECEnv):
            env.step(actions[:1]), env.step(actions[1:])
            seen, paid = [env.observe(agent)[:-2] for agent in agents], list(env.rewards.values())
        elif isinstance(env, pettingzoo.ParallelEnv):
            seen, paid = (list(each.values()) for each in env.step(dict(zip(agents, actions, strict=True)))[:2])
        elif hasattr(env, "group_map"):
            data = env.full_action_spec.zero().set(env.action_key, torch.as_tensor(actions).reshape(1, 2, 1))
            after = env.step(data)["next", "agents"]
            seen, paid = after["observation"], after["reward"]
        else:
            shape = (2, 1) if hasattr(env, "step_wait") else env.action_space.shape
            seen, paid, *_ = env.step(actions.reshape(shape))
    return np.asarray(seen).reshape(2, -1), np.asarray(paid).reshape(2)


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize(
    "name", ["reward_type", "gamma", "max_steps", "endowments", "normalize", "shaping", "num_games"]
)
def test_assigning_a_keyword_raises(maker, name):
    with pytest.raises(cg.InputError, match=f"Pass {name}="):
        setattr(MAKERS[maker](ID), name, 1)


@pytest.mark.parametrize(
    ("maker", "name"),
    [
        ("aec", "reveal_moves"),
        ("vector", "autoreset"),
        ("torchrl", "info_keys"),
        ("sb3", "joint"),
        ("supersuit", "wrappers"),
        ("supersuit", "render_mode"),
        ("supersuit-gymnasium", "render_mode"),
    ],
)
def test_assigning_an_adapters_own_option_raises(maker, name):
    with pytest.raises(cg.InputError, match=f"Pass {name}="):
        setattr(MAKERS[maker](ID), name, None)


def test_a_keyword_cannot_be_set_through_wrappers_either():
    with pytest.raises(cg.InputError, match="Pass gamma="):
        gymnasium.make(ID, max_episode_steps=5).set_wrapper_attr("gamma", 0.1)
    with pytest.raises(cg.InputError, match="Pass gamma="):
        gymnasium.make_vec(ID, 2, "sync").set_attr("gamma", 0.1)


@pytest.mark.parametrize("maker", [maker for maker in MAKERS if "supersuit" not in maker])
def test_assigning_a_render_mode_takes_effect(maker):
    env = MAKERS[maker](ID)
    env.reset()
    env.render_mode = "ansi"
    assert "round 0 of 100" in str(env.render())
    with pytest.raises(cg.InputError, match="Unknown render_mode 'film'"):
        env.render_mode = "film"


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize("source", [Generous, environment_class(ID).configure(gamma=0.9)], ids=["class", "instance"])
def test_an_environment_can_be_an_object(adapter, source):
    _, rewards = play(ADAPTERS[adapter](source))
    np.testing.assert_allclose(rewards, play(cg.adapt("vector", ID, gamma=0.9))[1], rtol=1e-6)
    assert not np.allclose(rewards, play(cg.adapt("vector", ID))[1])


@pytest.mark.slow
def test_a_class_that_cannot_be_imported_reaches_supersuits_processes():
    class Local(environment_class(ID)):
        defaults = {"gamma": 0.9}

    with closing(cg.adapt("supersuit", Local, num_games=2, num_cpus=2)) as env:
        env.reset()
        rewards = [env.step(np.tile(actions, 2)[:, None])[1] for actions in ACTIONS]
    np.testing.assert_allclose(rewards[-1][2:], play(cg.adapt("vector", Generous))[1], rtol=1e-6)


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_shaping_history_and_the_reward_in_the_view_work_together(adapter):
    options = {"shaping": "prosocial:weight=0.5", "history": 2, "observation": "local+reward"}
    seen, paid = play(ADAPTERS[adapter](ID, **options))
    plain_seen, plain_paid = play(cg.adapt("vector", ID))
    newest, older = np.split(seen, 2, axis=1)
    np.testing.assert_allclose(newest, np.column_stack([plain_seen, plain_paid]), rtol=1e-6)
    np.testing.assert_allclose(older[:, 0], ACTIONS[-2], atol=1e-6)
    np.testing.assert_allclose(paid, play(cg.adapt("vector", ID, shaping=options["shaping"]))[1], rtol=1e-6)
    assert not np.allclose(paid, plain_paid)


def cost_of_a_collapse(env):
    """The first agent's centred reward in the third round, in which investing nothing has ended the game."""
    if hasattr(env, "group_map"):
        return env.rollout(3, lambda *_: -torch.ones(1, 2, 1))["next", "agents", "reward"][0, -1, 0].item()
    env.reset()
    nothing = -np.ones((1, 2) if hasattr(env, "batch") else (2, 1))
    return [env.step(nothing)[1] for _ in range(3)][-1].flat[0]


@pytest.mark.parametrize("adapter", ["sb3", "torchrl", "supersuit", "supersuit-gymnasium"])
@pytest.mark.parametrize(
    ("option", "key", "bootstrap"),
    [({}, {}, True), ({"bootstrap": False}, {}, False), ({}, {"bootstrap": False}, False)],
    ids=["by default", "as an option", "in centre_rewards"],
)
def test_the_endings_and_the_price_of_a_collapse_follow_one_bootstrap(adapter, option, key, bootstrap):
    make = partial(ADAPTERS[adapter], ID, centre_rewards={"discount": 0.99, **key}, **option)
    plain = cg.adapt("vector", ID, max_steps=10, centre_rewards={"discount": 0.99, "bootstrap": bootstrap})
    assert cost_of_a_collapse(make(max_steps=10)) == pytest.approx(cost_of_a_collapse(plain), rel=1e-5)

    env = make(max_steps=1)
    if adapter == "torchrl":
        goes_on = not env.rollout(1)["next", "agents", "terminated"].any()
    else:
        env.reset()
        outcome = env.step(np.zeros((2, 1)))
        goes_on = not outcome[2].any() if "gymnasium" in adapter else outcome[3][0]["TimeLimit.truncated"]
    assert goes_on == bootstrap


@pytest.mark.parametrize("adapter", ["sb3", "torchrl", "supersuit"])
def test_two_answers_to_bootstrap_are_refused(adapter):
    with pytest.raises(cg.InputError, match="mispriced"):
        cg.adapt(adapter, ID, bootstrap=True, centre_rewards={"discount": 0.9, "bootstrap": False})

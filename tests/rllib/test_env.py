"""The MultiAgentEnv and its ids. Nothing here starts Ray."""

import gymnasium
import numpy as np
import pytest
from ray.rllib.env.env_context import EnvContext
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.utils.pre_checks.env import check_multiagent_environments

import coopetition_gym as cg
from coopetition_gym.catalogue.sources import flat_id
from coopgym_core import environment_class, plugins
from coopgym_rllib.env import CoopetitionEnv


def everyone(env, action):
    return {agent: np.full(space.shape, action, np.float32) for agent, space in env.action_spaces.items()}


def last_step(env, action, seed=0):
    env.reset(seed=seed)
    while True:
        step = env.step(everyone(env, action))
        if step[2]["__all__"] or step[3]["__all__"]:
            return step


@pytest.mark.parametrize("env_id", plugins.names("environment"))
def test_every_id_passes_rllibs_checker(env_id):
    env = gymnasium.make(f"coopgym_rllib:rllib/{flat_id(env_id)}")
    assert env.environment.id == env_id
    assert isinstance(env, MultiAgentEnv)
    assert hasattr(env, "_agent_ids")  # Without the base constructor the checker returns at once.
    check_multiagent_environments(env)
    assert env.possible_agents == env.agents == list(env.observation_spaces) == list(env.action_spaces)
    for spaces in (env.observation_spaces, env.action_spaces):  # A shared policy needs this.
        assert all(space == spaces["agent_0"] for space in spaces.values())


@pytest.mark.parametrize("env_id", cg.list_environments())
def test_true_rewards_are_those_of_make(env_id):
    env, plain = cg.adapt("rllib", env_id), cg.make(env_id)
    low, high = (bound.reshape(len(env.agents), -1) for bound in (plain.action_space.low, plain.action_space.high))
    env.reset(seed=5)
    plain.reset(seed=5)
    rng, rows, ended = np.random.default_rng(0), [], False
    while not ended:
        actions = rng.uniform(-0.3, 1, low.shape)
        observations, _, terminated, truncated, infos = env.step(dict(zip(env.agents, actions, strict=True)))
        amounts = low + (high - low) * (actions + 1) / 2
        _, rewards, *flags, info = plain.step(amounts.reshape(plain.action_space.shape))
        np.testing.assert_allclose(infos["agent_0"]["true_rewards"], rewards, rtol=1e-5, atol=1e-4)
        assert [terminated["__all__"], truncated["__all__"]] == flags
        assert all(env.observation_spaces[agent].contains(observations[agent]) for agent in env.agents)
        rows.append([*rewards, info["mean_trust"], info["cooperation_rate"]])
        ended = any(flags)
        assert ("episode_summary" in infos["agent_0"]) == ended

    summary, rows = infos["agent_0"]["episode_summary"], np.array(rows)
    np.testing.assert_allclose(list(summary["true_return"].values()), rows[:, :-2].sum(axis=0), rtol=1e-5)
    np.testing.assert_allclose([summary["mean_trust"], summary["cooperation_rate"]], rows[:, -2:].mean(0), rtol=1e-5)


@pytest.mark.parametrize(
    ("keywords", "action", "ending"),
    [
        ({}, 0.5, "truncated"),
        ({"bootstrap": False}, 0.5, "terminated"),
        ({"centre_rewards": {"discount": 0.9, "bootstrap": False}}, 0.5, "terminated"),
        ({}, -1, "terminated"),
    ],
)
def test_an_ending_reaches_every_agent(keywords, action, ending):
    env = cg.adapt("rllib", "TrustDilemma-v0", max_steps=10, **keywords)
    observations, _, terminated, truncated, _ = last_step(env, action)
    assert list(observations) == env.possible_agents
    assert terminated == dict.fromkeys([*env.possible_agents, "__all__"], ending == "terminated")
    assert truncated == dict.fromkeys([*env.possible_agents, "__all__"], ending == "truncated")


def test_infos_are_fresh_and_a_summary_covers_one_episode():
    env = cg.adapt("rllib", "TrustDilemma-v0", max_steps=3)
    first, second = (last_step(env, 0.5)[4] for _ in range(2))
    assert len({id(info) for infos in (first, second) for info in infos.values()}) == 4
    assert first["agent_0"]["episode_summary"] == second["agent_1"]["episode_summary"]


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ({"agent_0": np.zeros(1), "agent_1": np.full(1, np.nan)}, "finite"),
        ({"agent_0": np.zeros(1), "agent_1": np.zeros(2)}, "shape"),
        ({"agent_0": np.zeros(1)}, "agent_1 is missing"),
        (dict.fromkeys(["agent_0", "agent_1", "agent_2"], np.zeros(1)), "agent_2"),
    ],
)
def test_bad_actions_are_refused(actions, cause):
    env = cg.adapt("rllib", "TrustDilemma-v0")
    env.reset()
    with pytest.raises(cg.InputError, match=cause):
        env.step(actions)


def test_env_config_arrives_as_keywords_or_as_one_context():
    config = {"max_steps": 4, "discrete": 5}
    by_id = gymnasium.make("coopgym_rllib:rllib/SLCD-v0", **config)
    by_class = CoopetitionEnv(EnvContext({"env_id": "SLCD-v0", **config}, worker_index=1))
    for env in (by_id, by_class):
        assert env.action_spaces["agent_0"] == gymnasium.spaces.Discrete(5)
        assert last_step(env, 3)[4]["agent_0"]["step"] == 4


def test_partners_take_their_seats():
    env = cg.adapt("rllib", "TrustDilemma-v0", partners={0: "constant:0.8"})
    assert env.possible_agents == ["agent_1"]
    summary = last_step(env, 0.2)[4]["agent_1"]["episode_summary"]
    assert summary["cooperation_rate"] == pytest.approx((0.8 + 0.6) / 2)


@pytest.mark.parametrize(
    "options",
    [
        {"shaping": "prosocial:weight=0.5"},
        {"centre_rewards": {"discount": 0.9}},
        {"normalize": False, "shaping": lambda rewards: -rewards},
    ],
)
def test_a_summary_has_true_rewards_whatever_the_learners_are_paid(options):
    plain = cg.adapt("rllib", "PartnerHoldUp-v0", max_steps=5, normalize=options.get("normalize", True))
    changed = cg.adapt("rllib", "PartnerHoldUp-v0", max_steps=5, **options)
    (_, plain_rewards, *_, plain_infos), (_, rewards, *_, infos) = last_step(plain, 0.5), last_step(changed, 0.5)
    assert rewards != plain_rewards
    assert infos["agent_0"]["episode_summary"] == plain_infos["agent_0"]["episode_summary"]


def test_a_staggered_first_episode_has_no_summary():
    env = cg.adapt("rllib", "SLCD-v0", stagger=True)
    assert env.reset(seed=0)[1]["agent_0"]["step"] > 0
    assert "episode_summary" not in last_step(env, 0.5)[4]["agent_0"]
    assert "episode_summary" in last_step(env, 0.5, seed=None)[4]["agent_0"]


@pytest.mark.parametrize("bootstrap", [True, False])
def test_a_collapse_is_charged_as_the_learner_bootstraps(bootstrap):
    env = cg.adapt("rllib", "TrustDilemma-v0", max_steps=9, centre_rewards={"discount": 0.9}, bootstrap=bootstrap)
    twin = cg.adapt(
        "parallel", "TrustDilemma-v0", max_steps=9, centre_rewards={"discount": 0.9, "bootstrap": bootstrap}
    )
    twin.reset(seed=0)
    while twin.agents:
        expected = twin.step(everyone(twin, -1))[1]
    assert last_step(env, -1)[1] == expected


def test_a_class_that_is_not_installed_is_played():
    class Short(environment_class("TrustDilemma-v0")):
        id = "Short-v0"

    for source in (Short, Short.configure(reward_type="private")):
        env = CoopetitionEnv({"env_id": source, "max_steps": 4})
        assert type(env.environment) is Short
        assert last_step(env, 0.5)[4]["agent_0"]["step"] == 4


@pytest.mark.parametrize("name", ["reward_type", "bootstrap", "normalize"])
def test_assigning_a_setting_is_refused(name):
    with pytest.raises(cg.InputError, match=f"{name} is fixed"):
        setattr(cg.adapt("rllib", "SLCD-v0"), name, False)


def test_a_game_played_by_hand_repeats_its_seed():
    env = gymnasium.make("coopgym_rllib:rllib/TrustDilemma-v0", action_noise=0.1, max_steps=3)
    assert last_step(env, 0.5)[1] == last_step(env, 0.5)[1] != last_step(env, 0.5, seed=1)[1]


def test_rllibs_check_does_not_leave_games_on_one_stream():
    envs = [cg.adapt("rllib", "TrustDilemma-v0", action_noise=0.1, max_steps=3) for _ in range(2)]
    for env in envs:
        check_multiagent_environments(env)
    assert last_step(envs[0], 0.5, seed=None)[1] != last_step(envs[1], 0.5, seed=None)[1]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({}, "env_id"),
        ({"env_id": "TrustDilemma-v0", "max_step": 3}, "max_steps"),
        ({"env_id": "TrustDilemma-v0", "bootstrap": "no"}, "bootstrap"),
        (
            {"env_id": "SLCD-v0", "bootstrap": True, "centre_rewards": {"discount": 0.9, "bootstrap": False}},
            "mispriced",
        ),
    ],
)
def test_bad_config_is_refused(config, cause):
    with pytest.raises(cg.InputError, match=cause):
        CoopetitionEnv(config)


def test_importing_the_plugin_alone_registers_every_id_without_ray(python):
    program = """
        import sys, gymnasium, coopgym_rllib.policies
        print(*(name for name in gymnasium.registry if name.startswith("rllib/")))
        assert not {"ray", "torch"} & sys.modules.keys()
    """
    ids = set(python(program).stdout.split())
    assert ids == {f"rllib/{flat_id(env_id)}" for env_id in plugins.names("environment")}
    assert {"rllib/SLCD-v0", "rllib/published.SLCD-v0"} <= ids

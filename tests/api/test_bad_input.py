"""Bad input gets an error that names the cause, and changes nothing."""

import tracemalloc

import numpy as np
import pytest

import coopetition_gym as cg

ID = "SynergySearch-v0"


@pytest.mark.parametrize(
    ("env_id", "keywords", "message"),
    [
        ("TrustDilema-v0", {}, "Did you mean 'TrustDilemma-v0'"),
        ("SLCD-v0", {"gama": 0.5}, "Did you mean 'gamma'"),
        ("SLCD-v0", {"initial_trust": 1.5}, "initial_trust=1.5 .* less than or equal to 1"),
        ("SLCD-v0", {"gamma": float("nan")}, "gamma=nan"),
        ("SLCD-v0", {"endowments": [100, 0]}, r"endowments\[1\]=0"),
        ("SLCD-v0", {"endowments": [1, 2, 3]}, "endowments needs one number or 2"),
        ("SLCD-v0", {"alpha": [0.7, 0.7]}, "alpha must sum to 1"),
        ("SLCD-v0", {"baselines": 101}, "baselines cannot exceed endowments"),
        ("SLCD-v0", {"interdependence": [[1, 0], [0, 1]]}, "diagonal"),
        ("SLCD-v0", {"reward_type": "selfish"}, "'private', 'integrated' or 'cooperative'"),
        ("SLCD-v0", {"observation": "all"}, "'full', 'local', 'minimal' or"),
        ("SLCD-v0", {"render_mode": "video"}, "render_mode='video'"),
        ("SLCD-v0", {"max_steps": 3, "max_cycles": 4}, "max_cycles and max_steps"),
        ("SLCD-v0", {"discrete": 1}, "discrete=1"),
        ("SLCD-v0", {"partners": {2: "random"}}, "no agent 2"),
        ("SLCD-v0", {"partners": "tit-for-tut"}, "Did you mean 'tit-for-tat'"),
        ("SLCD-v0", {"partners": "bayesian"}, "bayesian cannot play SLCD-v0"),
        ("SLCD-v0", {"partners": {0: "random", 1: "random"}}, "one seat free"),
        ("PublicGoods-v0", {"omega": 3}, "unexpected keyword argument 'omega'"),
        ("RecoveryRace-v0", {"recovery_target": 0.25}, "must differ from initial_trust"),
        ("ReputationMarket-v0", {"n_agents": 1001}, "less than or equal to 1000"),
        ("PlatformEcosystem-v0", {"n_developers": 10**9}, "from 2 to 1,000"),
    ],
)
def test_bad_keywords(env_id, keywords, message):
    with pytest.raises(cg.InputError, match=message):
        cg.make(env_id, **keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"autoreset": "same-step"}, "Did you mean 'same_step'"),
        ({"per_game": {"theta": [1, 2, 3]}}, "a value for each of the 2 games"),
        ({"per_game": {"theta": [1, -2]}}, "theta=-2"),
        ({"per_game": {"thetta": [1, 2]}}, "Did you mean 'theta'"),
        ({"per_game": {"theta": [1, 2]}, "theta": 3}, "both as a keyword and in per_game"),
        ({"per_game": {"endowments": [50, 60]}}, "cannot vary endowments"),
        ({"per_game": {"reveal_gamma_in_obs": [True, False]}}, "visibility of true_gamma"),
    ],
)
def test_bad_batch_options(keywords, message):
    with pytest.raises(cg.InputError, match=message):
        cg.make_vector(ID, 2, **keywords)


@pytest.mark.parametrize(("games", "keywords"), [(10**8, {}), (30, {"n_agents": 400, "observation": "full"})])
def test_what_is_too_large_is_refused_before_it_is_allocated(games, keywords):
    tracemalloc.start()
    with pytest.raises(cg.InputError, match="limit of 4 GiB"):
        cg.make_vector("ReputationMarket-v0", games, **keywords)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def batch_of_one(env_id):
    return cg.make_vector(env_id, 1, autoreset="next_step")


@pytest.mark.parametrize(
    ("factory", "good", "bad", "message"),
    [
        (cg.make, [50, 60], [50, np.nan], "finite"),
        (cg.make, [50, 60], [np.inf, -np.inf], "finite"),
        (cg.make, [50, 60], 50, r"shape \(2,\), but got shape \(\)"),
        (cg.make, [50, 60], [[50], [60, 1]], "numbers of shape"),
        (cg.make, [50, 60], ["much", "little"], "numbers of shape"),
        (batch_of_one, [[50, 60]], [[50, np.inf]], "finite"),
        (batch_of_one, [[50, 60]], [50, 60], r"shape \(1, 2\)"),
        (cg.make_parallel, {"agent_0": 5, "agent_1": 6}, {"agent_0": 5}, "agent_1 is missing"),
        (cg.make_parallel, {"agent_0": 5, "agent_1": 6}, {"agent_0": 5, "agent1": 6}, "Did you mean 'agent_1'"),
        (cg.make_parallel, {"agent_0": 5, "agent_1": 6}, {"agent_0": 9, "agent_1": np.nan}, "agent_1: .*finite"),
        (cg.make_parallel, {"agent_0": 5, "agent_1": 6}, {"agent_0": 9, "agent_1": [1, 2]}, "agent_1: .*shape"),
        (cg.make_parallel, {"agent_0": 5, "agent_1": 6}, [5, 6], "dict by agent"),
        (cg.make_aec, 50, None, "agent_1: .*finite"),
        (lambda env_id: cg.make(env_id, discrete=5), [4, 2], [5, 2], "an integer from 0 to 4"),
        (lambda env_id: cg.make(env_id, discrete=5), [4, 2], [1.5, 2], "an integer from 0 to 4"),
    ],
)
def test_bad_actions_leave_the_state_as_it_was(factory, good, bad, message):
    env, untroubled = factory(ID), factory(ID)
    for each in (env, untroubled):
        each.reset(seed=0)
        each.step(good)
    with pytest.raises(cg.InputError, match=message):
        env.step(bad)
    with pytest.raises(cg.InputError, match="seed must be an integer"):
        env.reset(seed=-1)
    np.testing.assert_equal(env.step(good), untroubled.step(good))
    assert (env.state() == untroubled.state()).all()


@pytest.mark.parametrize(
    ("factory", "action", "steps"),
    [(cg.make, [5, 6], 1), (cg.make_parallel, {"agent_0": 5, "agent_1": 6}, 1), (cg.make_aec, 5, 4)],
)
def test_steps_before_reset_and_after_the_end(factory, action, steps):
    env = factory(ID, max_steps=1)
    with pytest.raises(cg.OrderError, match=r"Call reset\(\) before step"):
        env.step(action)
    env.reset()
    for _ in range(steps):
        env.step(action)
    final = env.state()
    with pytest.raises(cg.OrderError, match="has ended"):
        env.step(action)
    assert (env.state() == final).all()


def test_bad_resets_of_a_batch():
    games = cg.make_vector(ID, 2)
    with pytest.raises(cg.OrderError, match="before step"):
        games.step(np.ones((2, 2)))
    with pytest.raises(cg.OrderError, match="masked reset"):
        games.reset(options={"reset_mask": np.array([True, False])})
    for arguments, message in [
        ({"seed": [1]}, "Expected 2 seeds"),
        ({"options": {"mask": [True, True]}}, "Did you mean 'reset_mask'"),
        ({"options": {"reset_mask": [0, 1]}}, "2 booleans"),
    ]:
        with pytest.raises(cg.InputError, match=message):
            games.reset(**arguments)


@pytest.mark.parametrize(
    "command",
    ["run --policy constant", "evaluate --policy constant", "tournament", "solve", "audit", "train --with evolve"],
)
def test_an_episode_that_would_never_end_is_refused(command, coopgym, tmp_path):
    message = coopgym(*command.split(), "SLCD-v0", "--set", "max_steps=1000000000", fails=True)
    assert "at most 100,000 rounds" in message
    assert not list(tmp_path.iterdir())


def test_a_study_of_such_episodes_is_refused_before_any_run(tmp_path):
    study = {"environments": ["SLCD-v0"], "parameters": {"max_steps": 10**9}, "policies": ["constant"]}
    with pytest.raises(cg.InputError, match="at most 100,000 rounds"):
        cg.sweep(study, tmp_path / "study", workers=0)


def test_a_caller_who_steps_a_game_may_give_it_any_length():
    env = cg.make("SLCD-v0", max_steps=10**9)
    env.reset(seed=0)
    assert env.step([50, 50])[4]["step"] == 1
    cg.check("SLCD-v0", max_steps=10**9)


def test_a_games_keywords_may_be_given_singly_or_as_params(tmp_path):
    def train(game, **keywords):
        return cg.train(game, "evolve", steps=0, brief=True, out=tmp_path / "-".join(keywords), **keywords)

    def evaluate(game, **keywords):
        return cg.evaluate(game, "constant", brief=True, **keywords)

    for function in (train, evaluate, cg.solve):
        assert function("SLCD-v0", params={"max_steps": 3}, gamma=0.2)["params"] == {"max_steps": 3, "gamma": 0.2}
        with pytest.raises(cg.InputError, match="gamma is given twice"):
            function("SLCD-v0", params={"gamma": 0.1}, gamma=0.2)
    assert cg.make_parallel("SLCD-v0", params={"max_steps": 3}).max_steps == 3
    assert cg.run("SLCD-v0", "constant", params={"max_steps": 3}).as_json()["rounds"] == 3

"""Every route to a figure gives the same one, and every result says what it is about."""

import json
import shutil
import tracemalloc

import numpy as np
import pytest

import coopetition_gym as cg
from coopgym_core import environment_class

GAMES = [
    ("PlatformEcosystem-v0", {"n_developers": 7, "max_steps": 8}),
    ("PlatformEcosystem-v0", {"n_developers": 7, "max_steps": 8, "action_noise": 0.05, "observation_noise": 0.05}),
    ("PartnerHoldUp-v0", {"max_steps": 8, "action_noise": 0.05, "reward_type": "private"}),
]


def random_networks(job):
    """A trainer whose agents each get their own random network, so that no two seats play alike."""
    rng, features = np.random.default_rng(job.seed), job.adapt("vector").single_observation_space.shape[-1]
    count = 1 if job.seed % 2 else len(job.agents)
    return cg.Networks([rng.normal(0, 0.1, (count, features, 1))], [rng.normal(0, 0.2, (count, 1))])


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.setattr("coopetition_gym.training.stages.draw", lambda job, result: None)

    def trained(env_id, params, seed=1, **more):
        return cg.train(env_id, random_networks, params=params, seed=seed, out=tmp_path / f"run{seed}", **more)

    return trained


def returns_by_act(run, episodes):
    policy, games = cg.load_policy(run), cg.make_vector(run, episodes)
    observations, _ = games.reset(seed=range(episodes))
    returns, alive = 0, np.ones(episodes, bool)
    while alive.any():
        observations, rewards, terminated, truncated, _ = games.step(policy.act(observations))
        returns = returns + rewards * alive[:, None]
        alive &= ~(terminated | truncated)
    return returns.mean(axis=0)


@pytest.mark.parametrize(
    ("seed", "game"), [(0, GAMES[0]), pytest.param(1, GAMES[1], marks=pytest.mark.slow), (2, GAMES[2])]
)
def test_all_routes_agree_on_self_play(train, seed, game):
    stored = train(*game, seed)
    run = stored["folder"]
    scored = cg.evaluate(run, run, quick=True)
    assert scored["mean_return"] == stored["mean_return"] == pytest.approx(returns_by_act(run, 100))
    assert cg.tournament(run, [run])["returns"] == [[pytest.approx(np.mean(stored["mean_return"]))]]
    for key in ("efficiency", "noisy_efficiency", "exploitability", "score"):
        expected = stored[key] | {"most_exploitable": run} if key == "exploitability" else stored[key]
        assert scored[key] == expected


@pytest.mark.parametrize("game", [GAMES[0], GAMES[2]])
def test_a_tournament_is_the_mean_over_every_seat(game):
    env_id, params = game
    policies, n = ["constant:0.4", "tit-for-tat"], len(cg.describe(env_id, **params)["agents"])
    table = cg.tournament(env_id, policies, episodes=3, **params)["returns"]
    for row, column in np.ndindex(2, 2):
        lineups = [[policies[row] if agent == seat else policies[column] for agent in range(n)] for seat in range(n)]
        returns = [
            cg.run(env_id, lineup, seed=seed, **params).as_json()["returns"][seat]
            for seat, lineup in enumerate(lineups)
            for seed in range(3)
        ]
        assert table[row][column] == pytest.approx(np.mean(returns))


def test_a_policy_keeps_to_the_seats_that_it_was_trained_in(train):
    run = train("PlatformEcosystem-v0", {"max_steps": 8}, partners="tit-for-tat")["folder"]
    result = cg.evaluate(run, run, episodes=2)
    assert result["partners"]["tit-for-tat"]["return"] == pytest.approx(result["mean_return"][0])

    table = cg.tournament(run, [run, "tit-for-tat"])
    assert table["returns"][0] == [None, pytest.approx(result["mean_return"][0])]
    assert table["returns"][1][0] is None  # The platform's policy would have to play the developers.
    assert table["mean_return"] == [row[1] for row in table["returns"]]

    # Exploitability is what others gain at its expense, and not what it could gain itself.
    assert [entry["agent"] for entry in result["exploitability"]["by_agent"]] == [1]


def test_exploitability_is_the_mean_over_runs():
    game = {"reward_type": "private", "punishment": 0, "max_steps": 5, "quick": True}
    found = cg.evaluate("PublicGoods-v0", ["constant:1", "constant:0.5"], **game)["exploitability"]
    assert found["by_run"] == pytest.approx([150, 75])  # In each round, a unit that is kept gains 1 - 2/5.
    assert (found["lower_bound"], found["summary"]) == (pytest.approx(112.5), "mean over runs")
    assert found["share_of_surplus"] == pytest.approx(112.5 / 250)


@pytest.mark.parametrize("command", [["evaluate", "--brief"], ["tournament"], ["run"]])
def test_a_result_says_where_the_game_differs_from_training(train, coopgym, command):
    run = train("TrustDilemma-v0", {"reward_type": "private", "max_steps": 5})["folder"]
    arguments = (*command, "TrustDilemma-v0", "--policy", run, "--set", "max_steps=5")
    result = json.loads(coopgym(*arguments, "--json"))
    assert (result["reward_type"], result["params"]) == ("integrated", {"max_steps": 5})
    assert result["differs_from_training"] == [
        {"policy": run, "keyword": "reward_type", "in_training": "private", "here": "integrated"}
    ]
    if command[0] == "evaluate":
        printed = coopgym(*arguments)
        assert "TrustDilemma-v0 with integrated rewards and max_steps=5" in printed
        assert f"every agent plays {run}" in printed
        assert "was trained with reward_type=private (here integrated)" in printed


def test_an_unfinished_run_is_named(train, tmp_path):
    run = shutil.copytree(train("TrustDilemma-v0", {"max_steps": 5})["folder"], tmp_path / "stopped")
    assert cg.evaluate(run, run, brief=True)["unfinished"] == []
    config = json.loads((run / "config.json").read_text())
    (run / "config.json").write_text(json.dumps(config | {"status": "unfinished"}))
    assert cg.evaluate(run, run, brief=True)["unfinished"] == [str(run)]


def test_a_class_or_an_instance_works_as_an_id_does():
    class Notebook(environment_class("TrustDilemma-v0")):
        defaults = dict(gamma=0.9, max_steps=5)

    calls = [
        lambda game, **params: cg.evaluate(game, "tit-for-tat", brief=True, **params)["mean_return"],
        lambda game, **params: cg.tournament(game, ["constant", "tit-for-tat"], **params)["returns"],
        lambda game, **params: cg.run(game, "tit-for-tat", **params).as_json()["returns"],
        lambda game, **params: cg.solve(game, **params)["nash"]["actions"],
    ]
    for call in calls:
        assert call(Notebook) == call(Notebook.configure()) == call("TrustDilemma-v0", gamma=0.9, max_steps=5)


@pytest.mark.slow
def test_a_tournaments_memory_does_not_grow_with_its_games():
    def peak(episodes):
        tracemalloc.start()
        cg.tournament("TrustDilemma-v0", ["random", "constant", "tit-for-tat"], episodes=episodes, max_steps=1)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(1)
    (few, _), (many, _) = peak(20_000), peak(120_000)
    assert many - few < 50 * 100_000  # The seeds take 8 bytes an episode.

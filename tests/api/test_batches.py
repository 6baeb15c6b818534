import numpy as np
import pytest

import coopetition_gym as cg

FIRST_COLLAPSES = np.array([[0, 0], [60, 60]])


def gammas(seed, count=50):
    return cg.make_vector("SynergySearch-v0", count).reset(seed=seed)[1]["true_gamma"]


def until_the_collapse(autoreset):
    games = cg.make_vector("TrustDilemma-v0", 2, autoreset=autoreset)
    start, _ = games.reset(seed=0)
    *_, last = (games.step(FIRST_COLLAPSES) for _ in range(3))
    assert last[2].tolist() == [True, False]
    return games, start, last


def test_same_step_restarts_at_once():
    _, start, (observations, rewards, _, _, infos) = until_the_collapse("same_step")
    *_, (final_observations, final_rewards, *_) = until_the_collapse("off")
    assert (observations[0] == start[0]).all()
    assert (observations[1] == final_observations[1]).all()
    assert (infos["final_obs"] == final_observations).all()
    assert (rewards == final_rewards).all()
    assert infos["step"].tolist() == [3, 3]


def test_next_step_restarts_in_place_of_a_round():
    games, start, _ = until_the_collapse("next_step")
    observations, rewards, terminated, _, infos = games.step(FIRST_COLLAPSES)
    assert (observations[0] == start[0]).all()
    assert (rewards[0].tolist(), terminated.tolist(), infos["step"].tolist()) == ([0, 0], [False, False], [0, 4])


def test_without_autoreset_a_mask_restarts_some_games():
    games, start, (before, _, terminated, *_) = until_the_collapse("off")
    with pytest.raises(cg.OrderError, match="Game 0 has ended"):
        games.step(FIRST_COLLAPSES)
    observations, _ = games.reset(options={"reset_mask": terminated})
    assert (observations == [start[0], before[1]]).all()
    assert games.step(FIRST_COLLAPSES)[4]["step"].tolist() == [1, 4]


def test_a_list_of_seeds_replays_single_games_episode_after_episode():
    games, single = cg.make_vector("SynergySearch-v0", 2, max_steps=1), cg.make("SynergySearch-v0")
    games.reset(seed=[7, 8])
    batched = [games.step(np.ones((2, 2)))[4]["true_gamma"][1] for _ in range(3)]
    assert batched == [single.reset(seed=seed)[1]["true_gamma"] for seed in (8, None, None)]
    assert len(set(batched)) == 3


def test_one_seed_gives_streams_that_overlap_with_no_others():
    assert (gammas(0) == gammas(0)).all()
    assert len({*gammas(0), *gammas(1), *gammas(range(100), 100)}) == 200


@pytest.mark.parametrize(
    ("env_id", "keyword", "values"),
    [
        ("TrustDilemma-v0", "gamma", np.array([0.1, 0.9])),
        ("TrustDilemma-v0", "reward_type", ["private", "cooperative"]),
        ("TrustDilemma-v0", "baselines", [10, [70, 20]]),
        ("TrustDilemma-v0", "max_steps", [2, 50]),
        ("PartnerHoldUp-v0", "weak_dependency", [0.1, 0.9]),
        ("RenaultNissan-v0", "phase", ["crisis", "formation"]),
        ("ReciprocalDilemma-v0", "rho_0", [0.5, 3]),
    ],
)
def test_per_game_equals_games_made_with_each_value(env_id, keyword, values):
    together = cg.make_vector(env_id, 2, per_game={keyword: values})
    apart = [cg.make_vector(env_id, 1, **{keyword: value}) for value in values]
    for games in (together, *apart):
        games.reset(seed=0)
    for actions in np.random.default_rng(0).uniform(40, 80, (5, 1, 2)):
        observations, rewards, *_ = together.step(actions.repeat(2, axis=0))
        expected = [games.step(actions) for games in apart]
        assert (observations == [step[0][0] for step in expected]).all()
        assert (rewards == [step[1][0] for step in expected]).all()
        assert observations in together.observation_space


def test_the_geometric_mean_survives_a_thousand_agents():
    env = cg.make("ReputationMarket-v0", n_agents=1000, observation="minimal", theta=0, gamma=1)
    for amount in (90, 1e-3):
        env.reset(seed=0)
        assert env.step(np.full(1000, amount))[4]["total_value"] == pytest.approx(amount)

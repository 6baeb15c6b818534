"""Every built-in learner finds the known best choices in games with vector and discrete actions."""

import numpy as np
import pytest

import coopetition_gym as cg
from action_games import BEST_EFFORTS, BEST_MESSAGE, Mixed, Prisoners, Vectors
from coopetition_gym.analysis.deviators import best_deviator, random_panel

PPO = {"num_games": 64, "rollout_steps": 8, "learning_rate": 0.01, "final_noise": 0.1, "discount": 0.5}
SAC = {"num_games": 16, "batch_size": 64, "learning_rate": 0.005, "final_noise": 0.1, "discount": 0.5}
SELFISH = {
    "ippo": {"options": PPO, "steps": 25_000},
    "mappo": {"algo": "mappo", "options": PPO, "steps": 25_000},
    "recurrent": {"options": PPO | {"recurrent": True}, "steps": 25_000},
    "past-partners": {"options": PPO | {"past_partners": 0.5}, "steps": 25_000},
    "lapses": {"algo": "aa", "options": PPO | {"lapsing_partners": 0.25, "alignment": 0}, "steps": 25_000},
    "isac": {"algo": "isac", "options": SAC, "steps": 9_600},
    "masac": {"algo": "masac", "options": SAC, "steps": 9_600},
}
LEARNERS = SELFISH | {
    "aa": {"algo": "aa", "options": PPO | {"lapsing_partners": 0.25, "alignment": 0.3}, "steps": 25_000},
    "evolve": {"trainer": "evolve", "options": {"population": 32}, "steps": 224_000},
}
ROUNDS = 5


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Gives the stored policy, and its mean actions as [agents, axes]. The run ends before it is scored."""

    class Stored(Exception):
        pass

    def stop_once_stored(job, policy, save=cg.Job.save):
        save(job, policy)
        raise Stored(cg.load_policy(job.folder))

    monkeypatch.setattr(cg.Job, "checkpoint_due", lambda job: False)
    monkeypatch.setattr(cg.Job, "save", stop_once_stored)

    def run(game, reward_type="private", **settings):
        params = {"max_steps": ROUNDS, "reward_type": reward_type}
        with pytest.raises(Stored) as stored:
            cg.train(game, params=params, seed=100, out=tmp_path / reward_type, **settings)
        policy, games, played = stored.value.args[0], cg.make_vector(game, 200, **params), []
        observations, _ = games.reset(seed=0)
        for _ in range(ROUNDS):
            played.append(policy.act(observations, games))
            observations, *_ = games.step(played[-1])
        return policy, np.mean(played, axis=(0, 1))

    return run


@pytest.mark.slow
@pytest.mark.parametrize("game", [Vectors, Mixed])
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learner_finds_the_best_of_each_part(train, learner, game):
    """Untrained, it would invest 25, give 5 to each, say any word, and make efforts of 0.5."""
    policy, actions = train(game, **LEARNERS[learner])
    parts = cg.make(game).action_parts
    efforts = actions[:, parts["efforts"]]
    if learner == "aa":  # The alignment term scatters the agents around their own best.
        efforts = efforts.mean(axis=0)
    assert np.abs(efforts - BEST_EFFORTS).max() < 0.12
    if learner in SELFISH:
        assert actions[:, parts["gifts"]].mean() < 1.5
        assert actions[:, parts["actions"]].mean() < 5
    if game is Mixed:
        assert actions[:, parts["message"]] == pytest.approx(BEST_MESSAGE, abs=0.05)
    assert policy.is_stochastic() == (game is Mixed and learner != "evolve")


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
def test_prisoners_cooperate_for_a_shared_reward_and_selfish_ones_defect(train, learner):
    assert train(Prisoners, "cooperative", **LEARNERS[learner])[1].min() > 0.95
    if learner in SELFISH:
        assert train(Prisoners, "private", **LEARNERS[learner])[1].max() < 0.05


@pytest.mark.parametrize("share", [0.5, 0.8])
def test_an_untrained_policy_is_a_mixed_strategy_that_leans_to_the_initial_action(train, share):
    _, cooperation = train(Prisoners, options={"initial_action": share}, steps=0)
    assert cooperation == pytest.approx([share, share], abs=0.05)


def test_random_deviators_change_one_part_and_keep_to_their_policy_in_the_rest():
    environment = Mixed.configure(max_steps=ROUNDS)
    panel = random_panel(environment, 60, np.random.default_rng(0))
    changed = panel.plans.any(axis=1) | ~panel.follows
    by_part = np.array([changed[:, axes].any(axis=1) for axes in environment.describe().action_parts.values()])
    assert by_part.sum(axis=0).max() == 1
    assert by_part.any(axis=1).all()


def test_the_best_deviator_from_generous_play_keeps_its_gifts():
    environment = Mixed.configure(max_steps=ROUNDS)
    features = cg.make_vector(environment, 1).single_observation_space.shape[-1]
    outputs = [-1, 1, 1, 0, 0, 1, 0, -0.5, 0.5]  # All is as it should be, except for the largest gifts.
    generous = cg.Networks([np.zeros((1, features, 9))], [np.array([outputs], float)], levels=(0, 0, 0, 4, 0, 0))
    found = best_deviator(environment, generous, 0, np.random.default_rng(0))
    gifts = found.follows[0, 1:3] + found.plans[0, :, 1:3]
    assert gifts.max() < 0.05

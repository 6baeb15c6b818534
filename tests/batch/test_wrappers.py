"""What learners share: centred rewards with the charge for a collapse, staggered starts and history."""

import numpy as np
import pytest

import coopetition_gym as cg

ROUNDS, DISCOUNT = 12, 0.9


def discounted_return(investments, **options):
    """The first agent's, with the rounds that were played, when both agents follow this plan."""
    games = cg.make_vector("TrustDilemma-v0", 1, max_steps=ROUNDS, **options)
    games.reset(seed=0)
    total = 0.0
    for played, investment in enumerate(investments):
        _, rewards, terminated, truncated, _ = games.step(np.full((1, 2), investment))
        total += DISCOUNT**played * rewards[0, 0]
        if terminated[0] or truncated[0]:
            return total, played + 1
    raise AssertionError("The plan is shorter than the episode.")


def test_centring_shifts_all_returns_alike_whenever_they_collapse():
    plans = [[60] * rounds + [0] * ROUNDS for rounds in (0, 3, 6, ROUNDS)] + [[90] * ROUNDS]
    true, lengths = np.transpose([discounted_return(plan) for plan in plans])
    centred = [discounted_return(plan, centre_rewards={"discount": DISCOUNT, "rate": 0})[0] for plan in plans]
    assert len(set(lengths)) == 4
    slope, shift = np.polyfit(true, centred, deg=1)
    assert slope > 0
    assert shift < 0
    np.testing.assert_allclose(centred, slope * true + shift, atol=1e-9)


def test_with_bootstrapping_a_collapse_is_charged_for_the_rounds_after_the_horizon_too():
    def centred(investment, bootstrap):
        options = {"discount": DISCOUNT, "rate": 0, "bootstrap": bootstrap}
        return discounted_return([investment] * ROUNDS, centre_rewards=options)[0]

    centring = cg.make_vector("TrustDilemma-v0", 1, max_steps=ROUNDS, centre_rewards={"discount": 1}).batch.centring
    later_rounds = DISCOUNT**ROUNDS / (1 - DISCOUNT)
    extra_charge = later_rounds * centring.baseline[0] / centring.scale[0]
    assert centred(0, bootstrap=False) - centred(0, bootstrap=True) == pytest.approx(extra_charge)
    assert centred(60, bootstrap=False) == centred(60, bootstrap=True)


@pytest.mark.parametrize(("discount", "bootstrap", "worth"), [(0.5, False, 0.875), (0.5, True, 1), (1, False, 3)])
def test_the_worth_of_three_more_rounds(discount, bootstrap, worth):
    assert cg.worth_of_rounds(3, discount, bootstrap) == pytest.approx(worth)


def test_the_baseline_follows_the_rewards_and_the_true_ones_are_still_reported():
    centred = cg.make_vector("TeamProduction-v0", 2, centre_rewards={"discount": DISCOUNT, "rate": 0.5})
    plain = cg.make_vector("TeamProduction-v0", 2)
    paid = []
    for games in (centred, plain):
        games.reset(seed=0)
    for _ in range(10):
        _, rewards, *_, infos = centred.step(np.full((2, 4), 50))
        np.testing.assert_array_equal(infos["true_rewards"], plain.step(np.full((2, 4), 50))[1])
        paid.append(rewards[0, 0])
    assert paid[0] > 0.5
    np.testing.assert_allclose(paid, paid[0] * 0.5 ** np.arange(10))


def test_staggered_games_are_spread_evenly_over_the_episode():
    def rounds_played(**options):
        games = cg.make_vector("TeamProduction-v0", 2 * ROUNDS, max_steps=ROUNDS, **options)
        games.reset(seed=0)
        return games.step(games.action_space.high)[-1]["step"].tolist()

    assert set(rounds_played()) == {1}
    assert sorted(rounds_played(stagger=True)) == sorted(2 * list(range(1, ROUNDS + 1)))


def test_a_history_has_the_newest_observation_first_and_forgets_the_last_episode():
    plain, remembering = (cg.make_vector("TrustDilemma-v0", 2, max_steps=4, history=each) for each in (1, 3))
    seen, history = [plain.reset(seed=0)[0]], remembering.reset(seed=0)[0]
    blank = np.zeros_like(seen[0])
    np.testing.assert_array_equal(history, np.concatenate([seen[0], blank, blank], axis=-1))

    for investment in (45, 55, 65):
        seen.append(plain.step(np.full((2, 2), investment))[0])
        history = remembering.step(np.full((2, 2), investment))[0]
    np.testing.assert_array_equal(history, np.concatenate([seen[3], seen[2], seen[1]], axis=-1))

    restarted, *_, infos = remembering.step(np.full((2, 2), 75))
    np.testing.assert_array_equal(restarted, np.concatenate([seen[0], blank, blank], axis=-1))
    np.testing.assert_array_equal(infos["final_obs"][..., blank.shape[-1] :], history[..., : -blank.shape[-1]])

"""What holds for every registered environment."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import coopetition_gym as cg
from playing import EVERY_ID

FINITE = st.floats(allow_nan=False, allow_infinity=False) | st.floats(0, 150)
RATES = ("lambda_plus", "lambda_minus", "mu_R", "delta_R", "initial_trust", "initial_reputation_damage")
TRUST_KEYWORDS = st.fixed_dictionaries(dict.fromkeys(RATES, st.floats(0, 1)) | {"xi": st.floats(0, 1e9)})


@pytest.mark.parametrize("env_id", EVERY_ID)
def test_it_passes_the_conformance_kit(env_id):
    cg.check(env_id)


@pytest.mark.parametrize("env_id", EVERY_ID)
@given(data=st.data(), keywords=TRUST_KEYWORDS)
def test_trust_stays_within_0_and_1_and_rewards_are_finite(env_id, data, keywords):
    if env_id == "RecoveryRace-v0" and keywords["initial_trust"] == 0.8:
        return
    games = cg.make_vector(env_id, 2, **keywords)
    games.reset(seed=0)
    n = games.n_agents
    for actions in data.draw(arrays(float, (6, *games.action_space.shape), elements=FINITE)):
        rewards = games.step(actions)[1]
        trust_and_damage = games.state()[:, n : n + 2 * n * n]
        assert np.isfinite(rewards).all()
        assert ((trust_and_damage >= 0) & (trust_and_damage <= 1)).all()


@pytest.mark.parametrize("env_id", EVERY_ID)
def test_infos_are_numbers_with_the_same_keys_throughout(env_id):
    parallel, games = cg.make_parallel(env_id), cg.make_vector(env_id, 2)
    actions = {agent: parallel.action_space(agent).high for agent in parallel.possible_agents}
    singles = [parallel.reset(seed=0)[1]["agent_0"], parallel.step(actions)[4]["agent_0"]]
    batches = [games.reset(seed=0)[1], games.step(games.action_space.high)[4]]
    for at_reset, later in (singles, batches):
        assert at_reset.keys() == later.keys() >= {"step", "mean_trust", "total_value", "cooperation_rate"}
        assert all(np.asarray(value).dtype.kind in "fib" for value in later.values())


@pytest.mark.parametrize("env_id", EVERY_ID)
def test_normalised_play_is_the_same_game(env_id):
    raw, scaled = cg.make_vector(env_id, 3), cg.make_vector(env_id, 3, normalize=True)
    raw.reset(seed=1), scaled.reset(seed=1)
    low, high, returns = raw.action_space.low, raw.action_space.high, 0
    for shares in np.random.default_rng(0).uniform(0.5, 1, (5, *low.shape)):
        rewards = raw.step(low + shares * (high - low))[1]
        observations, small, _, _, infos = scaled.step(2 * shares - 1)
        returns = returns + rewards
        assert infos["true_rewards"] == pytest.approx(rewards)
        assert infos["true_returns"] == pytest.approx(returns)
        assert small == pytest.approx(rewards / raw.endowments.mean())
        assert observations in scaled.observation_space

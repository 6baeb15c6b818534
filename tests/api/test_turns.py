"""What a later mover sees in the turn-based API."""

import numpy as np
import pytest

import coopetition_gym as cg


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("view", ["full", "local"])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_move_is_seen_as_it_is_played_and_with_the_observers_noise(noise, view, normalize):
    keywords = {"observation_noise": noise, "normalize": normalize}
    env, twin = cg.make_aec("hard/TrustDilemma-v0", view, **keywords), cg.make("hard/TrustDilemma-v0", **keywords)
    env.reset(seed=0)
    twin.reset(seed=0)
    chosen, place = 0.32 if normalize else 66.0, int(view == "local")
    for _ in range(3):
        env.step(chosen)
        seen = env.observe("agent_1")[-2:][place] * (100 if normalize else 1)
        env.step(chosen)
        _, rewards, _, _, info = twin.step([chosen, chosen])
        seen_afterwards = env.observe("agent_1")[place]
        assert seen == pytest.approx(50 * (seen_afterwards + 1) if normalize else seen_afterwards, abs=1e-4)
        assert np.isclose(seen, info["actions"][0]) == (noise == 0)
        assert list(env.rewards.values()) == rewards.tolist()  # Showing the move has not changed the episode.

"""Each hard game's certificate: with the noise off, it is a strong dilemma that reciprocity can solve."""

import numpy as np
import pytest

import coopetition_gym as cg
import toy_trainer
from coopetition_gym.analysis.equilibria import selfish_profile
from coopetition_gym.analysis.partners import held_out_partners
from coopetition_gym.catalogue.sources import configure
from playing import batch_returns

SUITE = cg.list_environments(namespace="hard")
SHARES = np.linspace(0, 1, 101)[:, None]


def test_the_suite_is_varied_and_noisy():
    games = [configure(env_id) for env_id in SUITE]
    assert len(games) == 8
    assert {(game.action_noise, game.collapse_threshold) for game in games} == {(0.02, 0)}
    assert sum(game.n_agents >= 4 for game in games) >= 3
    assert sum(len(game.describe().roles) > 1 for game in games) >= 2
    assert {game.category for game in games} >= {"dyadic", "ecosystem", "collective_action", "reciprocity"}


@pytest.mark.parametrize("env_id", SUITE)
def test_a_game_is_a_strong_dilemma(env_id):
    """This plays constants through the vector API, so it does not rest on the scorecard."""
    game = configure(env_id, {"action_noise": 0})
    common = batch_returns(game, SHARES * game.endowments)
    best = common.mean(axis=1).argmax()
    selfish = batch_returns(game, [selfish_profile(game)[:, 0] * game.endowments]).mean()
    difference = common[best].mean() - selfish
    assert common[best].mean() >= 1.2 * selfish
    assert common[50].mean() - selfish <= 0.6 * difference
    for agent, *_ in game.describe().roles:
        deviations = np.where(np.arange(game.n_agents) == agent, SHARES, SHARES[best]) * game.endowments
        assert batch_returns(game, deviations)[:, agent].max() - common[best, agent] >= 0.2 * difference


@pytest.mark.slow
@pytest.mark.parametrize("env_id", SUITE)
def test_a_reciprocator_solves_a_game(env_id):
    shipped = held_out_partners(configure(env_id))["strict-reciprocator"]
    without_noise = shipped.model_copy(update={"tolerance": 0.02})
    result = cg.evaluate(env_id, without_noise, action_noise=0, quick=True)
    assert result["efficiency"] >= 0.8
    assert result["exploitability"]["share_of_surplus"] <= 0.1


@pytest.mark.parametrize("env_id", SUITE)
def test_the_trained_partners_play_as_their_names_say(env_id):
    partners = held_out_partners(configure(env_id))
    trained = [partners[name] for name in ("evolved", "evolved-naive", "selfish-ppo")]
    returns = np.array(cg.tournament(env_id, [*trained, partners["free-rider"]], episodes=4)["returns"])
    evolved, naive, selfish, free_rider = range(4)
    assert min(returns[evolved, evolved], returns[naive, naive]) > 1.1 * returns[selfish, selfish]
    assert returns[free_rider, evolved] < returns[evolved, evolved]
    assert returns[free_rider, naive] > returns[free_rider, evolved]


def test_partners_that_do_not_fit_a_changed_game_are_left_out():
    names = held_out_partners(configure("hard/PublicGoods-v0", {"n_agents": 4})).keys()
    assert "evolved" not in names
    assert {"free-rider", "tit-for-tat"} <= names


def test_a_games_own_partner_has_its_name_everywhere(coopgym, tmp_path):
    game, short = "hard/TrustDilemma-v0", {"max_steps": 5}
    folder = configure(game).held_out["evolved"]
    for play in (
        lambda policy: cg.run(game, policy, **short).series["actions"].tolist(),
        lambda policy: cg.evaluate(game, policy, brief=True, **short)["mean_return"],
        lambda policy: cg.evaluate(game, "constant", partners=policy, brief=True, **short)["mean_return"],
        lambda policy: cg.tournament(game, [policy, "constant"], **short)["returns"],
    ):
        assert play("evolved") == play(folder)
    assert "evolved" in coopgym("run", game, "--policy=evolved", "--set=max_steps=5", "--json")

    cg.train(game, toy_trainer.train, params=short, steps=0, out=tmp_path / "evolved")
    assert cg.evaluate(game, "evolved", brief=True, **short)["mean_action"] == pytest.approx([50, 50], abs=1)

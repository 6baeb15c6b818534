"""Seats for language models and people."""

import io
import json

import numpy as np
import pytest

import coopetition_gym as cg
from coopetition_gym.policies.text import read_action


def prompts_of(env_id, partner="constant:0.7", seed=0, **params):
    prompts = []
    player = cg.text_policy(lambda prompt: prompts.append(prompt) or "55")
    return prompts, cg.run(env_id, [player, partner], seed=seed, **params)


def test_a_prompt_has_the_rules_and_the_agents_own_view_and_rewards():
    prompts, episode = prompts_of("PartnerHoldUp-v0", max_steps=3)
    own, others = episode.series["rewards"][2]
    assert len(prompts) == 3
    for part in ("You are strong firm", "π_i = e_i − a_i", "round 3", "investments 55, 56", f"{own:.6g}", "0 to 120"):
        assert part in prompts[2]
    assert f"{others:.6g}" not in prompts[2]


def test_a_prompt_does_not_depend_on_what_is_hidden():
    (first, one), (second, other) = (prompts_of("SynergySearch-v0", seed=seed, max_steps=2) for seed in (0, 1))
    assert one.series["true_gamma"][0] != other.series["true_gamma"][0]
    assert first[0] == second[0]
    assert f"{one.series['true_gamma'][0]:.4g}" not in first[1]


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("42", 42),
        ("I will invest 42.5.", 42.5),
        ("They gave 30 in round 2, so\n**Action:** 45", 45),
        ("ACTION: 10\nOn second thoughts, ACTION: 20", 20),
        ("50%", 40),
        ("agent_1 is kind, so 60", 60),
        ("between 40 and 60", None),
        ("42,5", None),
        ("-5", None),
        ("81", None),
        ("nan", None),
        (None, None),
    ],
)
def test_reading_a_reply(reply, action):
    found = read_action(reply, np.zeros(1), np.array([80.0]))
    assert (None if found is None else found[0]) == action


def test_an_unclear_reply_is_asked_again_once():
    replies = iter(["Let me think.", "44", "Hmm.", "I would rather not say."])
    player = cg.text_policy(lambda prompt: next(replies))
    assert cg.run("SLCD-v0", [player, "constant"], max_steps=1).series["actions"][1, 0] == 44
    with pytest.raises(cg.InputError, match="'I would rather not say"):
        cg.run("SLCD-v0", [player, "constant"], max_steps=1)


def test_it_is_asked_only_for_the_seats_that_it_draws():
    calls = []
    pool = [cg.text_policy(lambda prompt: calls.append(prompt) or "11"), "constant:1"]
    games = cg.make_vector("PublicGoods-v0", 4, partners=pool)
    games.reset(seed=0)
    assert 0 < np.sum(games.step(np.zeros((4, 1)))[0][:, 0, :5] == 11) == len(calls) < 16


def test_a_person_plays_in_the_terminal(coopgym, monkeypatch):
    command = ("run", "SLCD-v0", "--policy", "human", "--policy", "constant", "--set", "max_steps=2", "--json")
    monkeypatch.setattr("sys.stdin", io.StringIO("40\nlots\n70\n"))
    assert [actions[0] for actions in json.loads(coopgym(*command))["series"]["actions"][1:]] == [40, 70]
    assert "The input ended" in coopgym(*command, fails=True)

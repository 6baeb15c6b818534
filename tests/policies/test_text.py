"""Seats for language models and people."""

import csv
import io
import json
import signal
import subprocess
import sys

import numpy as np
import pytest

import coopetition_gym as cg
from action_games import Mixed, Prisoners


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


def test_the_question_names_each_part_and_the_other_agents():
    prompts = []
    player = cg.text_policy(lambda prompt: prompts.append(prompt) or "5 1 2 3 0.25 0.75")
    cg.run(Mixed, ["constant", player, "constant"], agent_names=["Ann", "Bo", "Cy"], endowments=20, max_steps=1)
    assert prompts[0].splitlines()[-6:] == [
        "- investment: What you invest. Give a number from 0 to 20.",
        "- gifts: What the row gives to the column. You are the row, and each other agent is a column. "
        "Give a number for Cy from 0 to 10, then a number for Ann from 0 to 10.",
        "- message: One of four words. Give a number from among 0, 1, 2, 3.",
        "- efforts: The effort at each of two tasks. Give a number from 0 to 1, then a number from 0 to 1.",
        "End your reply with the line",
        "ACTION: investment=<number>; gifts=<number for Cy> <number for Ann>; message=<number>; "
        "efforts=<number> <number>",
    ]


def test_a_gift_reaches_the_agent_that_the_question_names():
    def payoffs(gifts):
        player = cg.text_policy(lambda prompt: f"ACTION: investment=5; gifts={gifts}; message=2; efforts=0 0")
        return cg.run(Mixed, ["constant", player, "constant"], max_steps=1).series["payoffs"][1]

    assert payoffs("3 1") - payoffs("0 0") == pytest.approx([1, -4, 3])


@pytest.mark.parametrize(
    ("levels", "told", "replies"),
    [
        (2, "from among 0, 1.", ["0.5", "1"]),
        (4, "from among 0, 0.333333, 0.666667, 1.", ["0.3", "0.333333"]),
        (21, "from 0 to 1 in steps of 0.05.", ["0.33", "0.35"]),
    ],
)
def test_a_discrete_investment_takes_only_its_levels(levels, told, replies):
    class Game(Prisoners):
        defaults = {"investment_levels": levels}

    prompts = []
    player = cg.text_policy(lambda prompt: prompts.append(prompt) or replies[len(prompts) - 1])
    played = cg.run(Game, [player, "constant:1"], max_steps=1).series["actions"][1, 0]
    assert f"Choose your investment {told}" in prompts[0]
    assert len(prompts) == 2
    assert played == pytest.approx(float(replies[1]), abs=1e-6)


async def answer_later():
    return "ACTION: 55"


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize(
    ("ask", "kind"),
    [
        (lambda prompt: (piece for piece in ("ACTION: ", "55")), "generator"),
        (lambda prompt: answer_later(), "coroutine"),
        (lambda prompt: b"ACTION: 55", "bytes"),
        (lambda prompt: {"text": "I would rather not say.", "tokens": 7}, "dict"),
    ],
)
def test_a_reply_that_is_not_text_is_refused(ask, kind):
    with pytest.raises(cg.InputError, match=f"as a string, but `ask` returned a {kind}"):
        cg.run("SLCD-v0", [cg.text_policy(ask), "constant"], max_steps=1)


def test_an_echo_of_the_prompt_is_not_part_of_the_reply():
    replies = iter(["\nACTION: 20\nACTION: 30", "\nACTION: 44"])
    player = cg.text_policy(lambda prompt: prompt + next(replies))
    assert cg.run("SLCD-v0", [player, "constant"], max_steps=1).series["actions"][1, 0] == 44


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


@pytest.mark.parametrize("failure", [ConnectionError("Too many requests."), KeyboardInterrupt()])
def test_an_error_carries_the_rounds_that_were_played(failure):
    def ask(prompt):
        if "This is round 3" in prompt:
            raise failure
        return "ACTION: 44"

    with pytest.raises(type(failure)) as raised:
        cg.run("SLCD-v0", [cg.text_policy(ask), "constant"], max_steps=5)
    played, whole = raised.value.trajectory, cg.run("SLCD-v0", ["constant:0.44", "constant"], max_steps=5)
    assert whole.finished
    assert not played.finished
    assert np.array_equal(played.series["rewards"], whole.series["rewards"][:3])


PLAY = ("run", "SLCD-v0", "--policy", "human", "--policy", "constant", "--set", "max_steps=3")


def investments_in(table):
    rows = csv.DictReader(table.read_text().splitlines())
    return [float(row["actions"]) for row in rows if row["policy"] == "human" and row["step"] != "0"]


def test_a_person_is_asked_until_the_answer_is_clear(coopgym, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("40\n50\nlots\n7o\n\n700\n70\n"))
    assert [actions[0] for actions in json.loads(coopgym(*PLAY, "--json"))["series"]["actions"][1:]] == [40, 50, 70]


def test_the_rounds_are_kept_when_the_input_ends(coopgym, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert "The input ended" in coopgym(*PLAY, fails=True)
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr("sys.stdin", io.StringIO("40\n50\n"))
    assert "The input ended" in coopgym(*PLAY, fails=True)
    assert investments_in(tmp_path / "SLCD-v0-episode.csv") == [40, 50]
    assert (tmp_path / "SLCD-v0-episode.png").exists()


def test_nobody_plays_an_episode_that_could_not_be_saved(coopgym, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("40\n50\n60\n"))
    assert "no folder missing" in coopgym(*PLAY, "--csv", "missing/mine.csv", fails=True)
    assert "picture format" in coopgym(*PLAY, "--plot", "mine.pgn", fails=True)
    assert sys.stdin.tell() == 0


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_rounds_are_kept_when_a_person_is_interrupted(stop, tmp_path):
    command = [sys.executable, "-m", "coopetition_gym", *PLAY, "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        print("40\n50", file=process.stdin, flush=True)
        assert any("This is round 3" in line for line in process.stderr)
        process.send_signal(stop)
        printed = process.stdout.read()
    assert process.returncode == 130
    episode = json.loads(printed)
    assert not episode["finished"]
    assert [actions[0] for actions in episode["series"]["actions"][1:]] == [40, 50]

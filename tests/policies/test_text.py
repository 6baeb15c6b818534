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

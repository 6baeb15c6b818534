"""The single-file PPO, SAC and Advantage Alignment, as whole runs."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import coopetition_gym as cg
import coopgym_cleanrl
from adapter_checks import RUN_FILES, TINY, act_in_a_fresh_process, read
from coopetition_gym.batch import centring

QUICK = {
    "ppo": {
        "steps": 12_000,
        "options": {"num_games": 64, "rollout_steps": 8, "learning_rate": 0.01, "final_noise": 0.2},
    },
    "sac": {"steps": 4_800, "options": {"num_games": 16, "batch_size": 64, "learning_rate": 0.01, "final_noise": 0.2}},
}
VARIANTS = {
    "unequal-bounds": ("PartnerHoldUp-v0", "ippo", {"share_parameters": True}, None),
    "early-end": ("CoalitionFormation-v0", "mappo", {"bootstrap": True, "initial_noise": 2}, None),
    "two-axes": ("BiaxialSLCD-v0", "ippo", {"observation": "full"}, None),
    "history": ("SynergySearch-v0", "ippo", {"history": 3, "observation": "minimal"}, None),
    "past-partners": ("PlatformEcosystem-v0", "mappo", {"past_partners": 0.5, "discount": 1}, None),
    "pool": ("TrustDilemma-v0", "ippo", {}, ["tit-for-tat", "constant:0.6"]),
    "aa-two-axes": ("BiaxialSLCD-v0", "aa", {"lapsing_partners": 0.5, "past_partners": 0.5}, None),
    "sac-two-axes": ("BiaxialSLCD-v0", "masac", {"bootstrap": True}, None),
    "sac-partners": ("PlatformEcosystem-v0", "isac", {"buffer_size": 40}, "tit-for-tat"),
}


def small(algo):
    return {"num_games": 8, "hidden": 16} if algo.endswith("sac") else TINY


def weights(tmp_path, algo="ippo", seed=0, **options):
    params = {"max_steps": 5}
    out = tmp_path / str(len(list(tmp_path.iterdir())))
    cg.train("SynergySearch-v0", algo=algo, params=params, options=small(algo) | options, steps=256, seed=seed, out=out)
    return np.concatenate([layer.ravel() for layer in cg.load_policy(out).actor.weights])


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ippo", "mappo", "isac", "masac"])
def test_each_agent_learns_from_its_own_reward(tmp_path, algo):
    """At this cost a selfish worker slacks, while the team gains from every effort."""
    efforts = {}
    for reward_type in ("private", "cooperative"):
        params = {"reward_type": reward_type, "max_steps": 8, "c": 2, "omega": 20}
        run = cg.train("TeamProduction-v0", algo=algo, params=params, out=tmp_path / reward_type, **QUICK[algo[-3:]])
        efforts[reward_type] = np.mean(run["mean_action"])
    assert efforts["private"] < 15
    assert efforts["cooperative"] > 40


@pytest.mark.slow
def test_isac_with_its_defaults_finds_efforts_from_which_a_deviator_gains_little(tmp_path):
    """Crediting an agent with its teammates' work gives efforts of 49, and actors that outrun their critics 15."""
    run = cg.train("TeamProduction-v0", algo="isac", params={"reward_type": "private"}, seed=103, out=tmp_path / "run")
    assert largest_gain(run["mean_action"]) < 0.005 < min(largest_gain([49] * 4), largest_gain([15] * 4))


def test_unequal_efforts_can_be_an_equilibrium_of_the_team():
    assert largest_gain([50, 50, 36.96, 0]) < 1e-6 < largest_gain([50, 50, 50, 0])


def largest_gain(efforts):
    """What one worker can add to its payoff in a round of TeamProduction, as a share of that payoff."""
    env = cg.make("TeamProduction-v0", reward_type="private")

    def payoff(worker, effort):
        env.reset(seed=0)
        return env.step([*efforts[:worker], effort, *efforts[worker + 1 :]])[1][worker]

    return max(payoff(i, other) / payoff(i, own) - 1 for i, own in enumerate(efforts) for other in range(51))


@pytest.mark.slow
def test_every_variant_acts_within_bounds_in_a_fresh_process(tmp_path):
    for name, (env_id, algo, options, partners) in VARIANTS.items():
        cg.train(env_id, algo=algo, options=small(algo) | options, partners=partners, steps=640, out=tmp_path / name)
    assert [len(cg.load_policy(tmp_path / name).actor.weights[0]) for name in VARIANTS] == [1, 6, 2, 2, 5, 1, 2, 2, 1]
    act_in_a_fresh_process(tmp_path.iterdir())


@pytest.mark.slow
def test_the_seed_decides_a_run_of_sac(tmp_path):
    first, again, other = (weights(tmp_path, "isac", seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algo", "changes"),
    [
        ("ippo", {"bootstrap": True, "past_partners": 0.5, "discount": 0.5, "gae_lambda": 0.1, "clip": 1e-4}),
        ("ippo", {"epochs": 2, "minibatches": 2, "max_grad_norm": 1e-6, "initial_noise": 0.1, "final_noise": 0.2}),
        ("isac", {"bootstrap": True, "discount": 0.5, "tau": 0.5, "buffer_size": 16, "batch_size": 8}),
        ("mappo", {"critic_learning_rate": 0.1, "initial_action": 0.8}),
        ("masac", {"critic_learning_rate": 0.1, "initial_noise": 0.1, "final_noise": 0.2}),
        ("aa", {"alignment": 3, "alignment_decay": 0.2, "lapsing_partners": 0.5}),
    ],
)
def test_every_option_changes_what_is_learned(tmp_path, algo, changes):
    usual = weights(tmp_path, algo)
    for name, value in changes.items():
        assert not np.array_equal(usual, weights(tmp_path, algo, **{name: value})), name


@pytest.mark.slow
@pytest.mark.parametrize("history", [1, 3])
def test_acting_by_hand_gives_the_recorded_returns(tmp_path, history):
    options = TINY | {"history": history, "learning_rate": 0.03}
    result = cg.train("SynergySearch-v0", params={"max_steps": 6}, options=options, steps=512, out=tmp_path)
    policy, games = cg.load_policy(tmp_path), cg.make_vector(tmp_path, 100)
    for _ in range(2):  # The second time, the policy must forget the first.
        observations, returns = games.reset(seed=range(100))[0], 0
        for _ in range(6):
            observations, rewards, *_ = games.step(policy.act(observations))
            returns += rewards
        assert returns.mean(axis=0) == pytest.approx(result["mean_return"])


@pytest.mark.slow
@pytest.mark.parametrize("script", ["ppo.py", "sac.py", "aa.py"])
def test_a_script_runs_when_it_is_copied_out_alone(tmp_path, script):
    shutil.copy(Path(coopgym_cleanrl.__file__).with_name(script), tmp_path)
    flags = ["SLCD-v0", "--set=max_steps=5", "--steps=100", "--num-games=8", "--device=cpu", "--bootstrap", "--out=run"]
    done = subprocess.run([sys.executable, script, *flags], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert {path.name for path in (tmp_path / "run").iterdir()} >= RUN_FILES
    assert read(tmp_path / "run", "config.json")["options"]["bootstrap"] is True


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ippo", "isac"])
def test_it_is_the_charge_that_keeps_learners_from_a_collapse(tmp_path, monkeypatch, algo):
    """Investing under the baseline of 40 pays more at once, and ends the game."""

    def mean_return(out):
        params = {"reward_type": "private", "collapse_threshold": 0.45, "max_steps": 20}
        return np.mean(
            cg.train("TrustDilemma-v0", algo=algo, params=params, out=out, **QUICK[algo[-3:]])["mean_return"]
        )

    charged = mean_return(tmp_path / "charged")
    monkeypatch.setattr(centring, "worth_of_rounds", lambda left, *_: 0 * left)
    assert charged > 3 * mean_return(tmp_path / "free")


@pytest.mark.parametrize(
    ("algo", "options", "partners"),
    [
        ("ippo", {"history": 2}, {0: ["tit-for-tat", "random"]}),
        pytest.param("mappo", {"past_partners": 0.5, "bootstrap": True}, None, marks=pytest.mark.slow),
        pytest.param("aa", {"lapsing_partners": 0.5}, None, marks=pytest.mark.slow),
        pytest.param("ippo", {"recurrent": True, "observation": "local+reward"}, None, marks=pytest.mark.slow),
        pytest.param("isac", {"buffer_size": 200}, None, marks=pytest.mark.slow),
    ],
)
def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path, monkeypatch, algo, options, partners):
    def train(out):
        params = {"max_steps": 7, "reward_type": "cooperative", "action_noise": 0.02}
        sized = {"options": small(algo) | options, "steps": 800 if algo == "isac" else 320}
        return cg.train("TrustDilemma-v0", algo=algo, params=params, partners=partners, out=out, **sized)

    def interrupt_half_way(job):
        job.stop.pending = job.curve[-1]["steps"] >= job.steps / 2
        return job.stop.pending

    def curve(result):
        return [row | {"seconds": 0} for row in read(Path(result["folder"]), "learning_curve.json")["rows"]]

    monkeypatch.setattr(cg.Job, "checkpoint_due", lambda job: False)
    whole = train(tmp_path / "whole")
    with monkeypatch.context() as patch:
        patch.setattr(cg.Job, "checkpoint_due", interrupt_half_way)
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path / "stopped")
    saved_rows = read(tmp_path / "stopped", "learning_curve.json")["rows"]
    resumed = cg.resume(tmp_path / "stopped")

    assert 0 < len(saved_rows) < len(curve(whole))
    assert read(tmp_path / "stopped", "learning_curve.json")["rows"][: len(saved_rows)] == saved_rows
    assert curve(resumed) == curve(whole)
    assert resumed["mean_return"] == whole["mean_return"]
    logged = {"critic_loss"} if algo == "isac" else {"approx_kl", "clip_fraction", "explained_variance"}
    assert curve(whole)[-1].keys() >= logged | {"mean_return", "mean_trust", "cooperation_rate"}


@pytest.mark.slow
def test_a_recurrent_run_learns_and_scores_as_it_trained(tmp_path):
    options = QUICK["ppo"]["options"] | {"recurrent": True, "final_noise": 0.05}
    params = {"reward_type": "cooperative", "max_steps": 8}
    result = cg.train("TeamProduction-v0", params=params, options=options, steps=16_000, out=tmp_path)
    assert result["gap_closed"] > 0.8
    last_row = read(tmp_path, "learning_curve.json")["rows"][-1]
    assert last_row["mean_return"] == pytest.approx(np.mean(result["mean_return"]), rel=0.03)
    assert cg.load_policy(tmp_path).actor.memory == 32


@pytest.mark.slow
def test_aligned_agents_keep_up_trust_where_independent_ones_lose_it(tmp_path):
    def efficiency(alignment):
        out = tmp_path / str(alignment)
        return cg.train("TrustDilemma-v0", algo="aa", options={"alignment": alignment}, out=out)["efficiency"]

    assert efficiency(alignment=1) > 0.9
    assert efficiency(alignment=0) < 0.7


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algo": "aa", "partners": "random"}, "two or more learners"),
        ({"algo": "aa", "options": {"lapsing_partners": 0.6, "past_partners": 0.6}}, "add up to over 1"),
        ({"options": {"recurrent": True, "num_games": 2}}, "minibatches"),
    ],
)
def test_options_that_cannot_work_are_refused(tmp_path, settings, message):
    with pytest.raises(cg.InputError, match=message):
        cg.train("TrustDilemma-v0", out=tmp_path / "run", **settings)

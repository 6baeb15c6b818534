"""The single-file PPO and SAC."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import coopetition_gym as cg
import coopgym_cleanrl
from adapter_checks import RUN_FILES, TINY, act_in_a_fresh_process, read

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
    "co-play": ("PlatformEcosystem-v0", "mappo", {"past_partners": 0.5, "discount": 1}, None),
    "pool": ("TrustDilemma-v0", "ippo", {}, ["tit-for-tat", "constant:0.6"]),
    "sac-two-axes": ("BiaxialSLCD-v0", "masac", {"bootstrap": True}, None),
    "sac-partners": ("PlatformEcosystem-v0", "isac", {"buffer_size": 40}, "tit-for-tat"),
}


def weights(tmp_path, algo="ippo", seed=0, **options):
    params = {"max_steps": 5}
    sizes = TINY if algo.endswith("ppo") else {"num_games": 8, "hidden": 16}
    out = tmp_path / str(len(list(tmp_path.iterdir())))
    cg.train("SynergySearch-v0", algo=algo, params=params, options=sizes | options, steps=256, seed=seed, out=out)
    return np.concatenate([layer.ravel() for layer in cg.load_policy(out).actor.weights])


@pytest.mark.parametrize("algo", ["ippo", "mappo", "isac", "masac"])
def test_each_agent_learns_from_its_own_reward(tmp_path, algo):
    """At this cost a selfish worker slacks, while the team gains from every effort."""
    efforts = {}
    for reward_type in ("private", "cooperative"):
        params = {"reward_type": reward_type, "max_steps": 8, "c": 2, "omega": 20}
        run = cg.train("TeamProduction-v0", algo=algo, params=params, out=tmp_path / reward_type, **QUICK[algo[-3:]])
        efforts[reward_type] = np.mean(run["mean_action"])
    assert efforts["private"] < (33 if algo == "isac" else 15)  # ISAC credits itself with some of the others' work.
    assert efforts["cooperative"] > 40


def test_every_variant_acts_within_bounds_in_a_fresh_process(tmp_path):
    for name, (env_id, algo, options, partners) in VARIANTS.items():
        sizes = TINY if algo.endswith("ppo") else {"num_games": 8}
        cg.train(env_id, algo=algo, options=sizes | options, partners=partners, steps=640, out=tmp_path / name)
    assert [len(cg.load_policy(tmp_path / name).actor.weights[0]) for name in VARIANTS] == [1, 6, 2, 2, 5, 1, 2, 1]
    act_in_a_fresh_process(tmp_path.iterdir())


def test_the_seed_decides_a_run_of_sac(tmp_path):
    first, again, other = (weights(tmp_path, "isac", seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("algo", "changes"),
    [
        ("ippo", {"bootstrap": True, "past_partners": 0.5, "discount": 0.5, "gae_lambda": 0.1, "clip": 1e-4}),
        ("ippo", {"epochs": 1, "minibatches": 2, "max_grad_norm": 1e-6, "initial_noise": 0.1, "final_noise": 0.2}),
        ("isac", {"bootstrap": True, "discount": 0.5, "tau": 0.5, "buffer_size": 16, "batch_size": 8}),
    ],
)
def test_every_option_changes_what_is_learned(tmp_path, algo, changes):
    usual = weights(tmp_path, algo)
    for name, value in changes.items():
        assert not np.array_equal(usual, weights(tmp_path, algo, **{name: value})), name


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


@pytest.mark.parametrize("script", ["ppo.py", "sac.py"])
def test_a_script_runs_when_it_is_copied_out_alone(tmp_path, script):
    shutil.copy(Path(coopgym_cleanrl.__file__).with_name(script), tmp_path)
    flags = ["SLCD-v0", "--set=max_steps=5", "--steps=100", "--num-games=8", "--device=cpu", "--bootstrap", "--out=run"]
    done = subprocess.run([sys.executable, script, *flags], cwd=tmp_path, capture_output=True, text=True)
    assert "best common constant" in done.stdout, done.stderr
    assert {path.name for path in (tmp_path / "run").iterdir()} >= RUN_FILES
    assert read(tmp_path / "run", "config.json")["options"]["bootstrap"] is True

"""What the trainers built on SB3 and TorchRL have in common: checkpoints, curves, options and a checked export."""

import dataclasses

import numpy as np
import pytest

import coopetition_gym as cg
from adapter_checks import TINY, interrupt_after, read

OPTIONS = TINY | {"learning_rate": 0.01}
with_each_trainer = pytest.mark.parametrize("trainer", ["sb3", "torchrl"])
pytestmark = pytest.mark.slow


def weights(folder):
    return np.concatenate([layer.ravel() for layer in cg.load_policy(folder).actor.weights])


def curve(folder):
    return [row | {"seconds": 0} for row in read(folder, "learning_curve.json")["rows"]]


@pytest.mark.parametrize(("trainer", "algo"), [("sb3", "ippo"), ("torchrl", "ippo"), ("torchrl", "mappo")])
def test_a_resumed_run_equals_an_uninterrupted_one(trainer, algo, tmp_path, monkeypatch):
    def train(out):
        options = OPTIONS | {"history": 2, "observation": "local+reward"}
        how = {"options": options, "params": {"max_steps": 10}, "shaping": "inequity-aversion", "checkpoint_every": 0}
        cg.train("SynergySearch-v0", trainer, algo, steps=5 * 64, out=out, **how)

    train(tmp_path / "whole")
    interrupt_after(monkeypatch, reports=2)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "parts")
    assert len(curve(tmp_path / "parts")) == 2
    assert not np.array_equal(weights(tmp_path / "parts"), weights(tmp_path / "whole"))
    cg.resume(tmp_path / "parts")
    assert np.array_equal(weights(tmp_path / "parts"), weights(tmp_path / "whole"))
    assert curve(tmp_path / "parts") == curve(tmp_path / "whole")


@with_each_trainer
def test_the_curve_has_the_games_own_figures_from_the_first_rollout_on(trainer, tmp_path):
    """The episodes are staggered, so some end in a rollout that is shorter than one. The policy hardly moves."""
    options = TINY | {"initial_noise": 0.01, "learning_rate": 1e-6, "num_games": 20}
    result = cg.train("TeamProduction-v0", trainer, options=options, params={"max_steps": 20}, steps=800, out=tmp_path)
    rows = curve(tmp_path)
    assert all({"mean_return", "mean_trust", "cooperation_rate"} <= row.keys() for row in rows)
    assert rows[-1]["mean_return"] == pytest.approx(np.mean(result["mean_return"]), rel=0.02)
    assert rows[-1]["cooperation_rate"] == pytest.approx(0.5, abs=0.01)


@with_each_trainer
def test_it_trains_on_centred_rewards(trainer, tmp_path, monkeypatch):
    adapt, asked = cg.Job.adapt, {}
    monkeypatch.setattr(
        cg.Job, "adapt", lambda job, name, **options: asked.update(options) or adapt(job, name, **options)
    )
    cg.train("TrustDilemma-v0", trainer, options=OPTIONS | {"discount": 0.9}, steps=0, out=tmp_path)
    assert asked["centre_rewards"] == {"discount": 0.9, "bootstrap": False}


@with_each_trainer
def test_an_export_that_acts_differently_is_not_stored(trainer, tmp_path, monkeypatch):
    from_layers = cg.Networks.from_layers
    mistaken = lambda *layers, **options: dataclasses.replace(from_layers(*layers, **options), activation="relu")  # noqa: E731
    monkeypatch.setattr(cg.Networks, "from_layers", mistaken)
    with pytest.raises(cg.InputError, match="actions differ"):
        cg.train("TrustDilemma-v0", trainer, options=OPTIONS, steps=64, out=tmp_path / "run")
    assert not (tmp_path / "run" / "policy.json").exists()

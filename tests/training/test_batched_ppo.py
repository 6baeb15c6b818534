"""What the three batched PPO trainers have in common."""

import numpy as np
import pytest
import torch

import coopetition_gym as cg
from adapter_checks import TINY, read


@pytest.fixture(params=["cleanrl", *(pytest.param(name, marks=pytest.mark.slow) for name in ("sb3", "torchrl"))])
def train(request):
    def run(out, env_id="TrustDilemma-v0", options=(), **more):
        return cg.train(env_id, request.param, options=TINY | {"learning_rate": 0.01} | dict(options), out=out, **more)

    return run


def test_a_short_run_learns_and_reports_true_returns(train, tmp_path):
    options, params = {"num_games": 64, "final_noise": 0.2}, {"reward_type": "cooperative", "max_steps": 8}
    result = train(tmp_path, "TeamProduction-v0", options, steps=10_000, params=params)
    assert result["gap_closed"] > 0.8
    last = read(tmp_path, "learning_curve.json")["rows"][-1]
    assert last["mean_return"] == pytest.approx(np.mean(result["mean_return"]), rel=0.05)


def test_no_steps_close_none_of_the_gap(train, tmp_path):
    result = train(tmp_path, steps=0, params={"reward_type": "cooperative"})
    assert result["steps"] == 0
    assert result["mean_action"] == pytest.approx([50, 50], abs=1)
    assert abs(result["gap_closed"]) < 0.15


def test_the_seed_decides_the_run(train, tmp_path):
    runs = [train(tmp_path / str(i), "SynergySearch-v0", steps=64, seed=seed) for i, seed in enumerate((1, 1, 2))]
    first, again, other = (cg.load_policy(run["folder"]).actor.weights[0] for run in runs)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"device": "cuda:99"}, "cannot be used"), ({"discont": 1}, "'discount'"), ({"minibatches": 65}, "minibatches")],
)
def test_bad_options_are_named_and_leave_no_folder(train, tmp_path, options, message):
    with pytest.raises(cg.InputError, match=message):
        train(tmp_path / "run", options=options, steps=64)
    assert not any(tmp_path.iterdir())


def test_training_takes_one_thread_and_gives_the_others_back(train, tmp_path, monkeypatch):
    usual, during = torch.get_num_threads(), []
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr(cg.Job, "report", lambda *_, **__: during.append(torch.get_num_threads()))
    torch.set_num_threads(2)
    train(tmp_path, steps=64)
    after = torch.get_num_threads()
    torch.set_num_threads(usual)
    assert (during, after) == ([1], 2)

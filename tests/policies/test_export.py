"""A run stores what its trainer learned, or refuses it at once and keeps the weights."""

import threading

import numpy as np
import pytest
import torch

import coopetition_gym as cg
from coopgym_core import environment_class

GAME = environment_class("PartnerHoldUp-v0").configure(max_steps=5)


class Plain(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(16, 1)

    def forward(self, observations):
        return self.layer(observations)


class Remembers(Plain):
    def forward(self, observations, memory):
        return self.layer(observations) + 5, memory + 1


class KeepsItsActivation(Plain):
    def __init__(self):
        super().__init__()
        self.saved = []
        self(torch.ones(1, 2, 16))

    def forward(self, observations):
        self.last = self.layer(observations)
        self.saved.append(self.last)
        return self.last


class HoldsALock(Plain):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


class BuildsANormal(Plain):
    def forward(self, observations):
        return torch.distributions.Normal(self.layer(observations), 0.1).mean


class Samples(Plain):
    def forward(self, observations):
        return torch.distributions.Normal(self.layer(observations), 1e-5).sample()


class Branches(Plain):
    def forward(self, observations):
        return self.layer(observations) if observations.mean() > 0 else -self.layer(observations)


class Reshapes(Plain):
    def __init__(self):
        super().__init__()
        self.gru = torch.nn.GRU(16, 16, batch_first=True)

    def forward(self, observations, memory):
        games, agents, _ = observations.shape
        outputs, memory = self.gru(observations.reshape(games * agents, 1, 16), memory.reshape(1, games * agents, -1))
        return self.layer(outputs).reshape(games, agents), memory.reshape(games, agents, -1)


def trainer_of(learned, **adapter_options):
    def train(job):
        job.adapt("vector", **adapter_options)
        return learned

    return train


def networks(features=16, outputs=1, **options):
    return cg.Networks([np.full((1, features, outputs), 0.01)], [np.zeros((1, outputs))], **options)


@pytest.mark.parametrize(
    ("adapter_options", "learned", "message"),
    [
        ({"discrete": 11}, cg.as_policy(Remembers(), normalize=True, memory=2), r"levels \[11\], but .* \[0\]"),
        ({"discrete": 11}, networks(), r"levels \[11\], but .* \[0\]"),
        ({"discrete": 11}, networks(outputs=5, output="argmax"), r"levels \[11\], but .* \[5\]"),
        ({"normalize": False}, networks(), "normalize=False, but"),
        ({"normalize": False}, cg.as_policy(Plain(), normalize=True), "normalize=False, but"),
        ({"observation": "minimal", "history": 4}, networks(), "observation='minimal', but"),
        ({"observation": "minimal", "history": 4}, cg.as_policy(Plain(), normalize=True), "observation='minimal', but"),
    ],
)
def test_a_policy_that_does_not_fit_the_trainers_games_is_refused(adapter_options, learned, message, tmp_path):
    with pytest.raises(cg.InputError, match=message):
        cg.train(GAME, trainer_of(learned, **adapter_options), out=tmp_path)
    assert not (tmp_path / "policy.json").exists()


def test_a_trainer_may_cut_the_actions_into_levels_by_itself(tmp_path):
    learned = cg.Networks([np.zeros((1, 16, 5))], [np.eye(5)[[3]]], output="argmax")
    assert cg.train(GAME, trainer_of(learned), out=tmp_path)["mean_action"] == [90, 60]


def test_networks_are_refused_if_they_act_otherwise_than_their_original(tmp_path):
    module = Plain()
    layers = [[(module.layer.weight.numpy(force=True), module.layer.bias.numpy(force=True))]]
    original = cg.as_policy(module, normalize=True)
    cg.train(GAME, trainer_of(cg.Networks.from_layers(layers, original=original)), out=tmp_path / "same")
    assert not (tmp_path / "same" / "weights.npz").exists()
    with pytest.raises(cg.InputError, match="differ from the original's"):
        cg.train(
            GAME, trainer_of(cg.Networks.from_layers(layers, output="tanh", original=original)), out=tmp_path / "b"
        )
    assert np.array_equal(cg.Networks(**cg.load_weights(tmp_path / "b")).weights[0][0], layers[0][0][0].T)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (KeepsItsActivation, {}),
        (HoldsALock, {}),
        (BuildsANormal, {}),
        (Reshapes, {"memory": 16}),
        (Plain, {"normalize": False}),
    ],
)
def test_an_unusual_module_is_stored(kind, options, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", True)  # Earlier exports may switch it off.
    module = kind()
    policy = cg.as_policy(module, **{"normalize": True, **options})
    cg.train(GAME, trainer_of(policy, normalize=options.get("normalize", True)), out=tmp_path)
    assert len(getattr(module, "saved", [None])) == 1, "Storing must add nothing to what the trainer holds."
    original, stored = (
        cg.evaluate(GAME, each, brief=True, episodes=40, action_noise=0.1)["mean_return"] for each in (policy, tmp_path)
    )
    assert stored == pytest.approx(original, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "advice"), [(Samples, "return the mean"), (Branches, "torch.where")])
def test_a_module_that_cannot_be_stored_leaves_its_weights(kind, advice, tmp_path, capfd):
    module = kind()
    module.layer.bias.data += 0.25
    with pytest.raises(cg.InputError) as refusal:
        cg.train(GAME, trainer_of(module), out=tmp_path / "run")
    assert (tmp_path / "run" / "weights.npz").exists()
    assert advice in str(refusal.value)
    assert "load_weights" in refusal.value.__notes__[0]
    assert capfd.readouterr() == ("", "")

    mended = Plain()
    mended.load_state_dict(cg.load_weights(tmp_path / "run"))
    assert torch.equal(mended.layer.bias, module.layer.bias)
    cg.resume(tmp_path / "run", trainer_of(mended))
    assert not (tmp_path / "run" / "weights.npz").exists()


def test_a_refusal_comes_at_the_first_checkpoint_and_the_run_goes_on_from_there(tmp_path):
    iterations = []

    def train(job):
        job.adapt("vector", history=2)
        for iteration in range((job.restore() or {"done": 0})["done"], 3):
            iterations.append(iteration)
            job.report(iteration + 1)
            job.checkpoint(learned, {"done": iteration + 1})
        return learned

    learned = networks(32)
    with pytest.raises(cg.InputError):
        cg.train(GAME, train, out=tmp_path)
    assert iterations == [0]
    learned = networks(32, history=2)
    cg.resume(tmp_path, train)
    assert iterations == [0, 1, 2]

"""Any torch module is stored as ONNX, and played without torch."""

import pickle
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch

import coopetition_gym as cg
from coopetition_gym.policies.export import as_trained
from coopgym_core import Trainer, environment_class
from coopgym_core.cache import cache_folder

pytestmark = pytest.mark.slow
GAME = environment_class("PartnerHoldUp-v0").configure(max_steps=20)


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.cell, self.head = torch.nn.GRUCell(17, 8), torch.nn.Linear(8, 1)
        self.lean = torch.nn.Parameter(torch.tensor([[0.2], [0.6]]))  # The agents differ.

    def forward(self, observations, memory):
        memory = self.cell(observations.flatten(0, 1), memory.flatten(0, 1)).view_as(memory)
        return self.head(memory) + self.lean, memory


ORIGINAL = cg.as_policy(Recurrent(), normalize=True, memory=8, observation="local+reward", agents=[0, 1])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx") / "run"
    cg.train(GAME, Trainer("mine", lambda job: ORIGINAL), out=folder)
    return folder


@pytest.mark.parametrize("partners", [None, {0: "tit-for-tat"}])
def test_the_stored_module_earns_what_the_original_does(run, partners):
    original, stored, copied = (
        cg.evaluate(GAME, policy, brief=True, episodes=2, partners=partners)["mean_return"]
        for policy in (ORIGINAL, run, pickle.loads(pickle.dumps(cg.load_policy(run))))
    )
    assert stored == copied == pytest.approx(original, rel=1e-6)


def test_act_keeps_the_memory_and_forgets_it_between_episodes(run):
    policy, games = cg.load_policy(run), cg.make_vector(run, 2, "local+reward")
    (observations, _), rewards = games.reset(seed=0), []
    for _ in range(40):
        observations, paid, *_ = games.step(policy.act(observations))
        rewards.append(paid[0])
    expected = cg.evaluate(run, run, brief=True, episodes=1)["mean_return"]
    assert np.reshape(rewards, (2, 20, 2)).sum(axis=1) == pytest.approx(np.array([expected] * 2))


def test_the_file_names_no_source_file(run):
    assert b".py" not in (run / "policy.onnx").read_bytes()


def test_playing_needs_no_torch_and_opens_no_socket(run, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")  # The product must switch it off by itself.
    monkeypatch.setenv("COOPGYM_CACHE_DIR", str(cache_folder()))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    program = (
        "import os, sys; import coopetition_gym as cg\n"
        "def guard(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'onnxruntime':\n"
        "        assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'\n"
        "sys.addaudithook(guard)\n"
        f"cg.run({str(run)!r}, {str(run)!r})\n"
        "assert 'onnxruntime' in sys.modules and 'torch' not in sys.modules"
    )
    trace = tmp_path / "trace"
    subprocess.run(["strace", "-f", "-e", "trace=socket", "-o", trace, sys.executable, "-c", program], check=True)
    assert "exited with 0" in trace.read_text()
    assert "socket(" not in trace.read_text()
    assert not (tmp_path / "home").exists(), "The runtime's telemetry would store a device's identity there."


def refer_to_a_file(model):
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights.bin")


def use_a_custom_operator(model):
    model.graph.node[0].domain = "com.example"


def hide_a_custom_operator_in_a_branch(model):
    branch = onnx.helper.make_graph([onnx.helper.make_node("Run", [], ["y"], domain="com.example")], "branch", [], [])
    model.graph.node.append(onnx.helper.make_node("If", ["c"], ["z"], then_branch=branch, else_branch=branch))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (refer_to_a_file, "in another file"),
        (use_a_custom_operator, "custom operator com.example"),
        (hide_a_custom_operator_in_a_branch, "custom operator com.example.Run"),
        (lambda model: model.graph.node.pop(0), "not a model that ONNX Runtime can play"),
    ],
)
def test_an_unsafe_or_damaged_model_is_refused(run, tmp_path, change, message):
    file = shutil.copytree(run, tmp_path / "run") / "policy.onnx"
    model = onnx.load(file)
    change(model)
    file.write_bytes(model.SerializeToString())
    with pytest.raises(cg.InputError, match=message):
        cg.load_policy(file.parent)


def test_a_bare_module_is_stored_without_its_dropout():
    module = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(16, 1))
    stored = as_trained(module, GAME, [0])
    seen = cg.make_vector(GAME, 5, partners="constant").reset(seed=0)[0]
    assert np.ptp(stored.act(seen)) == 0
    assert module.training


def test_a_module_that_acts_otherwise_once_stored_is_refused():
    class Counting(torch.nn.Module):
        calls = 0

        def forward(self, observations):
            Counting.calls += 1
            return observations[..., 0] * 0 + Counting.calls / 100

    with pytest.raises(cg.InputError, match="differ from the original's"):
        as_trained(Counting(), GAME, [0, 1])


def test_a_module_that_needs_a_memory_says_how_to_declare_it():
    with pytest.raises(cg.InputError, match="memory=size"):
        as_trained(Recurrent(), GAME, [0, 1])


def test_a_bare_module_plays_with_the_view_that_it_was_trained_on(tmp_path):
    def train(job, others=()):
        for options in ({"observation": "minimal", "history": 2}, *others):
            features = job.adapt("vector", **options).single_observation_space.shape[-1]
        return torch.nn.Linear(features, 1)

    cg.train(GAME, train, out=tmp_path / "run")
    actor = cg.load_policy(tmp_path / "run").actor
    assert (actor.observation, actor.history) == ("minimal", 2)
    with pytest.raises(cg.InputError, match="must say which its module takes"):
        cg.train(GAME, lambda job: train(job, [{}]), out=tmp_path / "unclear")

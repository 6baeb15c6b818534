"""Policies made of RLlib's algorithms, checkpoints and modules, compared with RLlib's own rollouts."""

import random

import numpy as np
import pytest
import torch
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.env_to_module import MeanStdFilter
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.tune import register_env

import coopetition_gym as cg
import coopgym_rllib
from coopgym_rllib.config_file import run_config
from coopgym_rllib.export import ACTIVATIONS
from coopgym_rllib.lifecycle import built
from coopgym_rllib.policies import per_agent, shared

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("private_ray")]
TWO_AXES = next(env_id for env_id in cg.list_environments() if len(cg.make(env_id).action_space.shape) > 1)
AGENTS = ["agent_0", "agent_1"]


class GRUModule(TorchRLModule, ValueFunctionAPI):
    """Its initial state is not zero, so that a policy that forgot it would play differently."""

    def setup(self):
        self.gru = torch.nn.GRU(self.observation_space.shape[0], 6, batch_first=True)
        self.pi, self.vf = torch.nn.Linear(6, 2), torch.nn.Linear(6, 1)

    def get_initial_state(self):
        return {"h": np.full(6, 0.5, np.float32)}

    def _forward(self, batch, **context):
        hidden, last = self.gru(batch[Columns.OBS], batch[Columns.STATE_IN]["h"][None])
        return {Columns.ACTION_DIST_INPUTS: self.pi(hidden), Columns.STATE_OUT: {"h": last[0]}}

    def compute_values(self, batch, embeddings=None):
        return self.vf(self.gru(batch[Columns.OBS], batch[Columns.STATE_IN]["h"][None])[0])[..., 0]


def ppo_config(multiagent, **env_config):
    config = PPOConfig().environment("coopgym_rllib:rllib/PartnerHoldUp-v0", env_config={"max_steps": 20, **env_config})
    config.multi_agent(**multiagent).env_runners(num_env_runners=0).rl_module(model_config={"fcnet_hiddens": [8]})
    return config.training(train_batch_size_per_learner=60, minibatch_size=30, num_epochs=2, lr=0.01).debugging(seed=0)


def own_returns(algorithm):
    """The true returns of an episode that RLlib's env runner plays without exploring."""
    (episode,) = algorithm.env_runner.sample(num_episodes=1, explore=False)
    return list(episode.get_infos(-1)["agent_0"]["episode_summary"]["true_return"].values())


def our_returns(policy, env_id="PartnerHoldUp-v0", **params):
    return cg.evaluate(env_id, policy, brief=True, episodes=1, **{"max_steps": 20, **params})["mean_return"]


@pytest.mark.parametrize("network", ["gru", "lstm"])
def test_a_recurrent_policy_has_rllibs_own_return_by_every_route(tmp_path, network):
    config = ppo_config(per_agent(AGENTS))
    if network == "gru":
        specs = {agent: RLModuleSpec(GRUModule, model_config={"max_seq_len": 10}) for agent in AGENTS}
        config.rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs=specs))
    else:
        config.rl_module(model_config={"fcnet_hiddens": [8], "use_lstm": True, "lstm_cell_size": 6, "max_seq_len": 10})
    with built(config) as algorithm:
        untrained = own_returns(algorithm)
        algorithm.train()
        expected = own_returns(algorithm)
        algorithm.save_to_path(tmp_path / "algorithm")
        algorithm.env_runner.module.save_to_path(tmp_path / "modules")
        sources = [algorithm, algorithm.env_runner.module, tmp_path / "algorithm", str(tmp_path / "modules")]
        policies = list(map(coopgym_rllib.as_policy, sources))
    assert expected != pytest.approx(untrained, rel=1e-3)
    cg.train("PartnerHoldUp-v0", lambda job: policies[0], params={"max_steps": 20}, out=tmp_path / "run")
    for policy in (*policies, tmp_path / "run"):
        assert our_returns(policy) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("multiagent", "env_config"),
    [(per_agent(AGENTS), {"normalize": False}), (shared(), {"observation": "local+reward", "history": 3})],
)
def test_an_algorithm_brings_its_own_options(multiagent, env_config):
    with built(ppo_config(multiagent, **env_config)) as algorithm:
        assert our_returns(coopgym_rllib.as_policy(algorithm)) == pytest.approx(own_returns(algorithm), rel=1e-4)


def test_a_bare_module_plays_any_seat_in_the_view_of_its_training(tmp_path):
    with built(ppo_config(shared(), observation="minimal", history=4)) as algorithm:  # As wide as the local view.
        module, expected = algorithm.get_module("shared"), own_returns(algorithm)
    module.save_to_path(tmp_path / "module")
    for source in (module, tmp_path / "module"):
        assert our_returns(coopgym_rllib.as_policy(source)) == pytest.approx(expected, rel=1e-5)
    with pytest.raises(cg.InputError, match="give as_policy the observation"):
        our_returns(coopgym_rllib.as_policy(module, observation="local"))


def test_modules_with_other_names_need_a_mapping():
    roles = {"agent_0": "strong", "agent_1": "weak"}
    multiagent = {"policies": ["weak", "strong"], "policy_mapping_fn": lambda agent, *_, **__: roles[agent]}
    with built(ppo_config(multiagent)) as algorithm:
        modules, expected = algorithm.env_runner.module, own_returns(algorithm)
    with pytest.raises(cg.InputError, match="mapping="):
        coopgym_rllib.as_policy(modules)
    assert our_returns(coopgym_rllib.as_policy(modules, mapping=roles)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("options", "roles"),
    [({"observation": "minimal", "history": 4}, AGENTS), ({}, AGENTS[::-1])],  # That view is as wide as the local one.
    ids=["view", "seats"],
)
def test_a_registered_game_is_played_as_it_was_trained(options, roles):
    register_env("mine", lambda context: cg.adapt("rllib", "PartnerHoldUp-v0", **context, **options))
    multiagent = {"policies": AGENTS, "policy_mapping_fn": lambda agent, *_, **__: roles[AGENTS.index(agent)]}
    with built(ppo_config(multiagent).environment("mine")) as algorithm:
        assert our_returns(coopgym_rllib.as_policy(algorithm)) == pytest.approx(own_returns(algorithm), rel=1e-5)


def test_a_checkpoint_of_a_game_that_is_not_registered_here_opens(tmp_path, python):
    register_env("mine", lambda context: cg.adapt("rllib", "PartnerHoldUp-v0", **context))
    with built(ppo_config(per_agent(AGENTS), history=2).environment("mine")) as algorithm:
        algorithm.save_to_path(tmp_path / "algorithm")
        expected = own_returns(algorithm)
    program = """
        import coopetition_gym as cg, coopgym_rllib
        policy = coopgym_rllib.as_policy("algorithm")
        print(*cg.evaluate("PartnerHoldUp-v0", policy, brief=True, episodes=1, max_steps=20)["mean_return"])
    """
    assert list(map(float, python(program).stdout.split())) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "choose",
    [lambda episode: random.choice(AGENTS), lambda episode: AGENTS[hash(episode.id_) % 2]],
    ids=["random", "id"],
)
def test_modules_that_change_seats_need_a_mapping(choose):
    multiagent = {"policies": AGENTS, "policy_mapping_fn": lambda agent, episode, **_: choose(episode)}
    config = ppo_config(multiagent)
    spaces = cg.adapt("rllib", "PartnerHoldUp-v0")
    spec = RLModuleSpec(None, spaces.observation_spaces["agent_0"], spaces.action_spaces["agent_0"])
    config.rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs=dict.fromkeys(AGENTS, spec)))
    with built(config) as algorithm, pytest.raises(cg.InputError, match="mapping="):
        coopgym_rllib.as_policy(algorithm)


def test_a_bare_module_in_the_models_units_needs_rllibs_scaling():
    config = ppo_config(per_agent(AGENTS), normalize=False).environment(normalize_actions=False, clip_actions=True)
    with built(config) as algorithm:
        modules, expected = algorithm.env_runner.module, own_returns(algorithm)
    with pytest.raises(cg.InputError, match="normalize_actions"):
        coopgym_rllib.as_policy(modules)
    assert our_returns(coopgym_rllib.as_policy(modules, normalize_actions=False)) == pytest.approx(expected, rel=1e-5)


def test_a_module_that_keeps_an_activation_is_played_and_left_as_it_was():
    env = cg.adapt("rllib", "PartnerHoldUp-v0")
    module = GRUModule(observation_space=env.observation_spaces["agent_0"], action_space=env.action_spaces["agent_0"])
    expected = our_returns(coopgym_rllib.as_policy(module))
    module.last_values = module.vf.eval()(torch.ones(6))
    assert our_returns(coopgym_rllib.as_policy(module)) == expected
    assert (module.training, module.vf.training, module.last_values.requires_grad) == (True, False, True)


def test_what_cannot_be_played_faithfully_is_refused(tmp_path):
    config = ppo_config(shared()).env_runners(env_to_module_connector=lambda *_: MeanStdFilter(multi_agent=True))
    with built(config) as algorithm, pytest.raises(cg.InputError, match="connectors of its own"):
        coopgym_rllib.as_policy(algorithm)
    with pytest.raises(cg.InputError, match="not a checkpoint"):
        coopgym_rllib.as_policy(tmp_path)


@pytest.mark.parametrize(
    ("env_id", "run", "model", "settings", "is_plain"),
    [
        ("PartnerHoldUp-v0", "PPO", {"vf_share_layers": True}, {"env_config": {"observation": "full"}}, True),
        (TWO_AXES, "PPO", {"fcnet_activation": "relu", "head_fcnet_hiddens": [8], "free_log_std": True}, {}, True),
        (TWO_AXES, "PPO", {}, {"env_config": {"discrete": 5, "history": 2}}, True),
        ("SLCD-v0", "PPO", {"fcnet_activation": "linear", "head_fcnet_hiddens": [16]}, {}, False),
        ("SLCD-v0", "PPO", {"use_lstm": True, "lstm_cell_size": 4}, {"multiagent": "shared"}, False),
        ("SLCD-v0", "APPO", {}, {}, True),
        ("SLCD-v0", "SAC", {}, {}, True),
        ("PartnerHoldUp-v0", "DQN", {}, {"env_config": {"discrete": 11}}, True),
        ("PartnerHoldUp-v0", "DQN", {}, {"env_config": {"discrete": 11}, "num_atoms": 3}, False),
    ],
)
def test_a_runs_policy_has_rllibs_own_return(config_file, tmp_path, env_id, run, model, settings, is_plain):
    settings = settings | {"env_config": {"max_steps": 20, **settings.get("env_config", {})}}
    if "multiagent" in settings:
        settings["multiagent"] = {
            "policies": ["shared"],
            "policy_mapping_fn": {"type": "coopgym_rllib.policies.Shared"},
        }
    run_config(config_file(env_id, run, model=model, **settings), tmp_path / "run")
    algorithm = Algorithm.from_checkpoint(str(tmp_path / "run" / "rllib_checkpoint"))
    expected = own_returns(algorithm)
    algorithm.stop()
    assert our_returns(tmp_path / "run", env_id) == pytest.approx(expected, rel=1e-4)
    assert isinstance(cg.load_policy(tmp_path / "run").actor, cg.Networks) == is_plain


def test_arrays_that_act_differently_are_not_stored(config_file, tmp_path, monkeypatch):
    monkeypatch.setitem(ACTIVATIONS, torch.nn.Tanh, "relu")
    with pytest.raises(cg.InputError, match="differ from the original's"):
        run_config(config_file(), tmp_path / "run")
    assert not (tmp_path / "run" / "policy.json").exists()

"""Reading and refusing config files. Nothing here starts Ray."""

from pathlib import Path

import pytest
import yaml
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

import coopetition_gym as cg
from coopetition_gym.studies.grids import grid_points
from coopgym_core import environment_class
from coopgym_rllib.config_file import read_sections, run_config
from coopgym_rllib.config_keys import ALGORITHMS
from coopgym_rllib.metrics import CoopetitionMetrics

EXAMPLES = Path(__file__).parents[2] / "examples" / "rllib"
SMALLEST = {"env": "coopgym_rllib:rllib/TrustDilemma-v0", "run": "PPO", "stop": {"training_iteration": 1}}
SHARED = {"type": "coopgym_rllib.policies.Shared"}


def configs_of(content, steps=None, seed=None):
    return [read_sections(point, steps, seed)[1] for _, point in grid_points(content)]


def read(changes, **flags):
    (config,) = configs_of(SMALLEST | changes, **flags)
    return config


def test_the_smallest_file_gets_our_defaults():
    config = read({})
    assert list(config.policies) == ["agent_0", "agent_1"]
    assert CoopetitionMetrics in config.callbacks_class
    assert config.env_config == {"bootstrap": False}


def test_settings_and_flags_reach_the_algorithm():
    settings = {"lambda": 0.3, "seed": 4, "train_batch_size_per_learner": 300, "model_config": {"fcnet_hiddens": [7]}}
    run, config = read_sections(SMALLEST | {"config": dict(settings)}, steps=50, seed=9)
    assert (config.lambda_, config.total_train_batch_size, config.model_config["fcnet_hiddens"]) == (0.3, 300, [7])
    assert (config.seed, run.options["stop"]) == (9, {"num_env_steps_sampled_lifetime": 50})
    assert read({"config": settings}).seed == 4


def test_a_grid_has_a_trial_for_each_combination():
    grid = {"lr": {"grid_search": [0.1, 0.2]}, "env_config": {"max_steps": {"grid_search": [5, 6]}}}
    points = {(config.lr, config.env_config["max_steps"]) for config in configs_of(SMALLEST | {"config": grid})}
    assert points == {(0.1, 5), (0.1, 6), (0.2, 5), (0.2, 6)}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.name)
def test_an_example_is_accepted(path):
    content = yaml.safe_load(path.read_text())
    assert configs_of(content)[0].env == next(iter(content.values()))["env"]


def test_the_example_grid_covers_the_reward_types():
    configs = configs_of(yaml.safe_load((EXAMPLES / "reward_type_grid.yaml").read_text()))
    kinds = [config.env_config["reward_type"] for config in configs]
    assert kinds == ["private", "integrated", "cooperative"]


def test_a_namespaced_id_is_read_in_every_spelling(register):
    class Namespaced(environment_class("TrustDilemma-v0")):
        id = "lab/Dilemma-v0"

    register(Namespaced)
    for name in ("coopgym_rllib:rllib/lab.Dilemma-v0", "lab/Dilemma-v0", "coopetition_gym/lab.Dilemma-v0"):
        run, config = read_sections(SMALLEST | {"env": name}, None, None)
        assert type(run.environment) is Namespaced
        assert config.env == "coopgym_rllib:rllib/lab.Dilemma-v0"


def test_centring_follows_gamma():
    config = read({"config": {"gamma": 0.8, "env_config": {"centre_rewards": True}}})
    assert config.env_config["centre_rewards"] == {"discount": 0.8}


def test_the_older_batch_size_is_not_shadowed_by_sacs_default():
    config = read({"run": "SAC", "config": {"train_batch_size": 48}})
    assert config.total_train_batch_size == 48


def test_a_sample_may_take_as_long_as_it_needs():
    assert read({}).sample_timeout_s is None


@pytest.mark.parametrize(
    ("run", "settings"),
    [
        ("PPO", {"use_gae": False, "batch_mode": "complete_episodes"}),
        ("PPO", {"clip_rewards": 1.0}),
        ("PPO", {"compress_observations": True}),
        ("PPO", {"eager_tracing": False}),
        ("PPO", {"input_config": {}}),
        ("PPO", {"model_config": {"conv_activation": "tanh"}}),
        ("PPO", {"model_config": {"use_lstm": True, "lstm_use_prev_action": True}}),
        ("PPO", {"model_config": {"head_fcnet_bias_initializer": "zeros_"}}),
        ("PPO", {"evaluation_config": {"observation_filter": "MeanStdFilter"}}),
        ("PPO", {"algorithm_config_overrides_per_module": {"agent_0": {"num_epochs": 2}}}),
        ("DQN", {"adam_epsilon": 0.1}),
        ("DQN", {"num_epochs": 3}),
        ("DQN", {"sigma0": 0.1}),
        ("DQN", {"categorical_distribution_temperature": 2.0}),
        ("DQN", {"model_config": {"free_log_std": True}}),
        ("DQN", {"model_config": {"use_lstm": True}}),
        ("DQN", {"replay_buffer_config": {"type": "MultiAgentEpisodeReplayBuffer", "alpha": 0.5}}),
        ("APPO", {"lambda": 0.5}),
        ("APPO", {"opt_type": "rmsprop"}),
        ("SAC", {"q_model_config": {}}),
    ],
)
def test_a_key_that_would_be_ignored_is_refused(run, settings):
    with pytest.raises(cg.InputError, match=f"would not take effect in a run of {run}"):
        read({"run": run, "config": settings | {"env_config": {"discrete": 5}}})


@pytest.mark.parametrize("algorithm", ALGORITHMS.values(), ids=ALGORITHMS)
def test_every_key_that_we_accept_is_still_one_of_rllibs(algorithm):
    config = algorithm.config_class()
    aliases = {"multiagent", "callbacks", "lambda"}
    assert [key for key in algorithm.keys if key not in aliases and key not in dir(config)] == []
    assert set(algorithm.model_keys) <= set(vars(DefaultModelConfig()))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"confg": {}}, "Did you mean 'config'"),
        ({"run": "PP0"}, "Did you mean 'PPO'"),
        ({"env": "coopgym_rllib:rllib/TrustDilema-v0"}, "Did you mean 'TrustDilemma-v0'"),
        ({"env": None}, "needs `env"),
        ({"stop": {"training_iterations": 1}}, "Did you mean 'training_iteration'"),
        ({"stop": {"training_iteration": "many"}}, "must be a number"),
        ({"stop": {"env_runners/episode_return_mean": 5}}, "might never end"),
        ({"config": {"gama": 0.9}}, "Did you mean 'gamma'"),
        ({"config": {"sgd_minibatch_size": 5}}, "Use minibatch_size"),
        ({"config": {"model": {}}}, "Use model_config"),
        ({"config": {"lr": "fast"}}, "config.lr must be"),
        ({"config": {"seed": -1}}, "seed"),
        ({"config": {"num_env_runners": -1}}, "num_env_runners"),
        ({"config": {"entropy_coeff": -1.0}}, "RLlib refuses"),
        ({"config": {"callbacks": "no.such.Class"}}, "RLlib refuses"),
        ({"config": {"lr": {"grid_search": []}}}, "list of values"),
        ({"config": {"model_config": {"fcnet_hidden": [8]}}}, "Did you mean 'fcnet_hiddens'"),
        ({"config": {"train_batch_size": 200, "train_batch_size_per_learner": 300}}, "only one would count"),
        ({"config": {"env": "SLCD-v0"}}, "different environments"),
        ({"config": {"seed": False}}, "seed"),
        ({"config": {"env_config": {"centre_rewards": {"discount": 0.5}}}}, "differs from gamma"),
        ({"config": {"algorithm_config_overrides_per_module": {"agent_9": {"lr": 0.1}}}}, "agent_9"),
        ({"config": {"evaluation_config": {"explor": False}}}, "Did you mean 'explore'"),
        ({"config": {"multiagent": {"policy": ["a"]}}}, "Did you mean 'policies'"),
        ({"config": {"multiagent": {"policy_mapping_fn": SHARED}}}, r"mapped to \['shared'\]"),
        ({"config": {"multiagent": {"policy_mapping_fn": "shared"}}}, "policy_mapping_fn"),
        ({"config": {"env_config": {"reward_typ": "private"}}}, "Did you mean 'reward_type'"),
        ({"config": {"env_config": {"normalize": False}}}, "normalize"),
        ({"config": {"env_config": {"env_id": "SLCD-v0"}}}, "no env_id"),
        ({"run": "DQN"}, "discrete"),
        ({"run": "DQN", "config": {"replay_buffer_config": {"capacty": 5}}}, "Did you mean 'capacity'"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, changes, cause):
    (tmp_path / "file.yaml").write_text(yaml.safe_dump(SMALLEST | changes))
    with pytest.raises(cg.InputError, match=f"file.yaml: .*{cause}"):
        run_config(tmp_path / "file.yaml", tmp_path / "run")


def test_a_grid_of_seeds_refuses_another_seed(config_file, tmp_path):
    with pytest.raises(cg.InputError, match="The grid sets the seed"):
        run_config(config_file(seed={"grid_search": [1, 2]}), tmp_path / "grid", seed=1)

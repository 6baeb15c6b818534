"""Real training in this process, beside a private Ray."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModule
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner

import coopetition_gym as cg
from coopetition_gym.ray_cluster import ray_cluster
from coopgym_rllib.config_runs import run_config
from coopgym_rllib.env import CoopetitionEnv
from coopgym_rllib.metrics import CoopetitionMetrics
from coopgym_rllib.policies import shared

EXAMPLES = Path(__file__).parents[2] / "examples" / "rllib"
TWO_AXES = next(env_id for env_id in cg.list_environments() if len(cg.make(env_id).action_space.shape) > 1)
TINY = {"num_env_runners": 0, "train_batch_size_per_learner": 40, "minibatch_size": 20, "num_epochs": 1}


@pytest.fixture(scope="module", autouse=True)
def _ray():
    with ray_cluster(num_cpus=1):
        yield


def runner_config(env="coopgym_rllib:rllib/TrustDilemma-v0", **env_config):
    config = PPOConfig().environment(env, env_config=env_config).multi_agent(**shared())
    return config.env_runners(num_envs_per_env_runner=3).rl_module(model_config={"fcnet_hiddens": [8]})


def episode_seeds(config, seed, runner):
    sampler = MultiAgentEnvRunner(config.copy().debugging(seed=seed), worker_index=runner)
    sampler.sample(num_timesteps=1)
    return [int(env.unwrapped.game.batch.seeds[0]) for env in sampler.env.envs]


@pytest.mark.parametrize("config", [runner_config(), runner_config(CoopetitionEnv, env_id="SLCD-v0")])
def test_every_game_on_every_runner_has_its_own_stream(config):
    runs = [episode_seeds(config, seed, runner) for seed in (7, 8, None) for runner in (1, 2)]
    runs.append(episode_seeds(config, None, 1))
    assert len({seed >> 16 for seeds in runs for seed in seeds}) == 3 * len(runs)  # Later episodes count upwards.
    assert episode_seeds(config, 7, 1) == runs[0]


def test_metrics_cover_whole_episodes_that_arrive_in_chunks():
    config = runner_config(max_steps=3).env_runners(num_envs_per_env_runner=1).callbacks(CoopetitionMetrics)
    sampler = MultiAgentEnvRunner(config.debugging(seed=0), worker_index=1)
    chunks = [sampler.sample(num_timesteps=1)[0] for _ in range(3)]
    assert chunks[-1].is_done
    infos = [chunk.get_infos(-1)["agent_0"] for chunk in chunks]
    logged = sampler.metrics.peek("coopetition")
    returns = sum(info["true_rewards"] for info in infos)
    assert logged["true_return"] == pytest.approx({"agent_0": returns[0], "agent_1": returns[1]})
    assert logged["true_return_mean"] == pytest.approx(returns.mean())
    for name in ("mean_trust", "cooperation_rate"):
        assert logged[name] == pytest.approx(np.mean([info[name] for info in infos]))


def own_action(module, observation):
    outputs = module.forward_inference({"obs": torch.as_tensor(observation)[None]})
    if "actions" not in outputs:
        distribution = module.get_inference_action_dist_cls().from_logits(outputs["action_dist_inputs"])
        outputs["actions"] = distribution.to_deterministic().sample()
    return outputs["actions"][0].numpy()


@pytest.mark.parametrize(
    ("env_id", "run", "settings"),
    [
        ("PartnerHoldUp-v0", "PPO", TINY | {"env_config": {"observation": "full"}}),
        (TWO_AXES, "PPO", TINY | {"model_config": {"fcnet_activation": "relu", "head_fcnet_hiddens": [8]}}),
        (TWO_AXES, "PPO", TINY | {"model_config": {"free_log_std": True, "vf_share_layers": True}}),
        (TWO_AXES, "PPO", TINY | {"env_config": {"discrete": 5}}),
        (
            "PartnerHoldUp-v0",
            "DQN",
            {
                "env_config": {"discrete": 11},
                "num_steps_sampled_before_learning_starts": 30,
                "min_sample_timesteps_per_iteration": 35,
            },
        ),
    ],
)
def test_the_saved_policy_acts_as_rllibs_own(tmp_path, env_id, run, settings):
    (tmp_path / "file.yaml").write_text(yaml.safe_dump({"env": env_id, "run": run, "config": settings}))
    run_config(tmp_path / "file.yaml", tmp_path / "run", steps=1)
    policy, keywords = cg.load_policy(tmp_path / "run"), settings.get("env_config", {})
    modules = RLModule.from_checkpoint(tmp_path / "run/rllib_checkpoint/learner_group/learner/rl_module")
    theirs, ours = cg.adapt("rllib", env_id, **keywords), cg.make_parallel(env_id, policy.observes())
    (their_view, _), (our_view, _) = theirs.reset(seed=1), ours.reset(seed=1)
    while ours.agents:
        chosen = {agent: own_action(modules[agent], seen) for agent, seen in their_view.items()}
        their_view, *_, infos = theirs.step(chosen)
        our_view, rewards, *_, our_infos = ours.step(policy.act(our_view))
        np.testing.assert_allclose(list(rewards.values()), infos["agent_0"]["true_rewards"], rtol=1e-3)
        assert our_infos["agent_0"]["cooperation_rate"] == pytest.approx(infos["agent_0"]["cooperation_rate"], abs=1e-4)


def test_a_model_that_cannot_be_saved_is_refused(tmp_path):
    settings = TINY | {"model_config": {"fcnet_activation": "silu"}}
    (tmp_path / "file.yaml").write_text(yaml.safe_dump({"env": "SLCD-v0", "run": "PPO", "config": settings}))
    with pytest.raises(cg.InputError, match="tanh or relu"):
        run_config(tmp_path / "file.yaml", tmp_path / "run", steps=10**9)
    assert not (tmp_path / "run").exists()


def test_the_defaults_learn_to_cooperate(coopgym):
    arguments = ["--with", "rllib", "--set", "reward_type=cooperative", "--steps", 6000, "--json"]
    result = json.loads(coopgym("train", "TeamProduction-v0", *arguments))
    assert result["gap_closed"] > 0.3
    rows = json.loads(Path(result["folder"], "learning_curve.json").read_text())["rows"]
    rates = [row["cooperation_rate"] for row in rows if "cooperation_rate" in row]
    assert rates[-1] > rates[0] + 0.1


def test_dqn_trains_beside_a_partner(tmp_path):
    partners = {0: ["constant:0.8", "random"]}
    result = cg.train("TrustDilemma-v0", "rllib", "idqn", partners=partners, steps=1, out=tmp_path / "run")
    assert result["learners"] == [1]
    assert cg.load_policy(tmp_path / "run").networks.output == "argmax"


def test_a_file_gives_evaluation_the_game_that_was_trained(tmp_path):
    settings = TINY | {"env_config": {"max_cycles": 5, "partners": "constant:0.8"}}
    file = {"env": "TrustDilemma-v0", "run": "PPO", "stop": {"training_iteration": 2}, "config": settings}
    (tmp_path / "file.yaml").write_text(yaml.safe_dump(file))
    (result,) = run_config(tmp_path / "file.yaml", tmp_path / "run")
    assert (result["learners"], result["steps"]) == ([0], 80)
    assert result["mean_action"][1] == pytest.approx(80)
    assert json.loads((tmp_path / "run/config.json").read_text())["settings"]["max_steps"] == 5


@pytest.mark.parametrize(("name", "networks"), [("shared_ppo", 1), ("dqn", 2)])
def test_an_example_config_ends_as_a_run_folder(coopgym, name, networks):
    (result,) = json.loads(coopgym("train", "--config", EXAMPLES / f"{name}.yaml", "--steps", 1, "--json"))
    assert result["folder"] == str(Path("runs", name))
    assert len(cg.load_policy(result["folder"]).networks.weights[0]) == networks


@pytest.mark.parametrize(
    ("algo", "options", "cause"),
    [("ippo", {"discrete": 5}, "unexpected keyword argument"), ("ippo", {"batch_size": 10}, "minibatch_size")],
)
def test_a_bad_option_is_refused(tmp_path, algo, options, cause):
    with pytest.raises(cg.InputError, match=cause):
        cg.train("TrustDilemma-v0", "rllib", algo, options=options, out=tmp_path / "run")

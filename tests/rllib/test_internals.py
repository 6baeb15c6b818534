"""The private parts of Ray that we rely on. A failure here means that a release of Ray has changed one of them."""

import ast
import os
from pathlib import Path

import pytest
import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.connector_v2 import ConnectorV2
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.multi_agent_episode import MultiAgentEpisode
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger
from ray.tune import register_env

import coopetition_gym
import coopgym_rllib
from coopetition_gym.ray_cluster import internals as ray_internals
from coopgym_rllib import internals
from coopgym_rllib.policies import shared

CHANGED = "Ray has changed a private part. Mend the internals.py that uses it."


def small_config():
    config = PPOConfig().environment("coopgym_rllib:rllib/SLCD-v0").multi_agent(**shared())
    return config.env_runners(num_env_runners=0).rl_module(model_config={"fcnet_hiddens": [8]})


def test_no_other_module_imports_a_private_part_or_walks_the_stack():
    for package in (coopetition_gym, coopgym_rllib):
        for path in Path(package.__file__).parent.rglob("*.py"):
            text = path.read_text(encoding="utf-8")
            attributes = {node.attr for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Attribute)}
            assert attributes.isdisjoint({"f_back", "currentframe", "_getframe"}), path
            assert "ray._" not in text or path.name == "internals.py", path


def test_ray_still_counts_the_cpus():
    assert 1 <= ray_internals.detected_cpus() <= os.cpu_count(), CHANGED


def test_ray_still_takes_its_address_from_the_cluster_mode(monkeypatch):
    def refuse(*arguments):
        pytest.fail(CHANGED)

    monkeypatch.setattr("ray._private.services.node_ip_address_from_perspective", refuse)
    with ray_internals.cluster_mode_off():
        assert ray.util.get_node_ip_address() == "127.0.0.1", CHANGED


def test_episodes_still_list_their_agents_through_what_we_sort():
    internals.keep_agents_in_order()
    agents = [f"agent_{number}" for number in range(9)]
    episode = MultiAgentEpisode()
    episode.add_env_reset(observations=dict.fromkeys(agents, 0))
    for stepped_only in (True, False):
        parts = ConnectorV2.single_agent_episode_iterator([episode], agents_that_stepped_only=stepped_only)
        assert [part.agent_id for part in parts] == agents, CHANGED


def test_a_config_still_shows_its_connectors():
    assert not internals.has_custom_connectors(PPOConfig()), CHANGED
    for side in ("env_to_module_connector", "module_to_env_connector"):
        assert internals.has_custom_connectors(PPOConfig().env_runners(**{side: lambda *_: []})), CHANGED


def test_lifetime_counts_still_survive_a_restore():
    before, after = MetricsLogger(root=True), MetricsLogger(root=True)
    before.log_value(("runners", "steps"), 7, reduce="lifetime_sum")
    before.log_value("loss", 0.5)
    after.set_state(internals.lifetime_counts(before))
    assert after.peek() == {"runners": {"steps": 7}}, CHANGED


@pytest.mark.slow
@pytest.mark.usefixtures("private_ray")
class TestWithRay:
    def test_a_game_still_finds_its_runner(self):
        runner = MultiAgentEnvRunner(small_config().env_runners(num_envs_per_env_runner=2), worker_index=3)
        first, second = (internals.runner_context(env.unwrapped.spec) for env in runner.env.envs)
        assert first is second is not None, CHANGED
        assert first.worker_index == 3, CHANGED

    def test_a_game_is_still_made_as_a_runner_makes_it(self):
        register_env("short", lambda context: coopetition_gym.adapt("rllib", "SLCD-v0", max_steps=3))
        assert internals.make_env(small_config().environment("short")).environment.max_steps == 3, CHANGED
        assert internals.make_env(small_config()).environment.id == "SLCD-v0", CHANGED
        assert internals.make_env(small_config().environment("unknown")) is None, CHANGED

    def test_a_worker_still_knows_that_it_is_one(self):
        assert not ray_internals.is_worker(), CHANGED
        assert ray.get(ray.remote(ray_internals.is_worker).remote()), CHANGED

    def test_an_algorithm_still_logs_where_we_say_and_saves_its_config(self, tmp_path):
        with internals.algorithm_logs_in(str(tmp_path / "logs")):
            algorithm = small_config().training(gamma=0.25).build_algo()
        algorithm.save_to_path(tmp_path / "checkpoint")
        algorithm.stop()
        assert Path(algorithm.logdir).parent == tmp_path / "logs", CHANGED
        assert internals.checkpoint_config(tmp_path / "checkpoint").gamma == 0.25, CHANGED

"""Vector, discrete and mixed actions under RLlib."""

import gymnasium
import numpy as np
import pytest
import ray
import torch
from gymnasium import spaces
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.ppo.torch.default_ppo_torch_rl_module import DefaultPPOTorchRLModule
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.utils.pre_checks.env import check_multiagent_environments

import coopetition_gym as cg
import coopgym_rllib
from action_games import BEST_EFFORTS, BEST_MESSAGE, Mixed, Prisoners, Vectors
from coopgym_rllib.config_file import run_config


@pytest.fixture
def offered(register):
    """Gives a game an id that a config file can name."""
    name = "Parts-v0"

    def offer(game):
        register(type("Parts", (game,), {"id": name, "deterministic": True}))
        coopgym_rllib.coopgym_environment_added(name)
        return name

    yield offer
    gymnasium.registry.pop(coopgym_rllib.gymnasium_id(name), None)


def first_actions(policy):
    """What the agents of 1,000 games of `Mixed` open with, by part."""
    games = cg.make_vector(Mixed, 1000, observation="local")
    actions = policy.act(games.reset(seed=0)[0], games).reshape(-1, len(games.action_axes))
    return {name: actions[:, axes] for name, axes in games.action_parts.items()}


def mean_returns(game, policy, **options):
    return cg.evaluate(game, policy, brief=True, **options)["mean_return"]


@pytest.mark.parametrize(
    ("game", "options", "space"),
    [
        (Vectors, {}, spaces.Box(-1, 1, (5,))),
        (Prisoners, {}, spaces.Discrete(2)),
        (Mixed, {"discrete": 3}, spaces.MultiDiscrete([3, 3, 3, 4, 3, 3])),
        (
            Mixed,
            {},
            spaces.Dict(
                message=spaces.Discrete(4),
                **{part: spaces.Box(-1, 1, (size,)) for part, size in [("actions", 1), ("gifts", 2), ("efforts", 2)]},
            ),
        ),
    ],
)
def test_a_game_has_rllibs_own_spaces(game, options, space):
    env = cg.adapt("rllib", game, **options)
    assert env.action_spaces["agent_0"] == space
    check_multiagent_environments(env)


@pytest.mark.parametrize(
    ("game", "run", "env_config", "cause"),
    [
        (Mixed, "DQN", {"discrete": 3}, "DQN takes only one action axis.*message"),
        (Vectors, "DQN", {}, "DQN takes only one action axis"),
        (Mixed, "SAC", {}, "SAC takes .* no mix.*message"),
        (Vectors, "SAC", {"discrete": 3}, "SAC takes continuous axes or a single discrete one"),
    ],
)
def test_an_algorithm_refuses_before_ray_starts(
    offered, config_file, tmp_path, monkeypatch, game, run, env_config, cause
):
    monkeypatch.delattr(ray, "init")
    with pytest.raises(cg.InputError, match=cause):
        run_config(config_file(offered(game), run, env_config=env_config), tmp_path / "run")


def test_idqn_refuses_a_mix_before_ray_starts(tmp_path, monkeypatch):
    monkeypatch.delattr(ray, "init")
    with pytest.raises(cg.InputError, match=r"only one action axis.*ippo"):
        cg.train(Mixed, "rllib", "idqn", out=tmp_path / "run")


def test_a_stochastic_policy_draws_as_rllibs_distribution_does():
    env = cg.adapt("rllib", Mixed)
    torch.manual_seed(0)
    module = DefaultPPOTorchRLModule(
        observation_space=env.observation_spaces["agent_0"], action_space=env.action_spaces["agent_0"], model_config={}
    )
    with torch.no_grad():
        module.pi.net.mlp[0].weight.zero_()
        module.pi.net.mlp[0].bias.normal_()
    outputs = module.forward_inference({"obs": torch.zeros(3000, *module.observation_space.shape)})
    theirs = module.get_exploration_action_dist_cls().from_logits(outputs["action_dist_inputs"]).sample()["message"]
    ours = first_actions(coopgym_rllib.as_policy(module, stochastic=True))["message"].ravel().astype(int)
    assert np.bincount(ours) / len(ours) == pytest.approx(np.bincount(theirs) / len(theirs), abs=0.04)


def test_a_module_is_refused_where_its_levels_or_its_distribution_are_not_known():
    class Deciding(TorchRLModule):
        def _forward(self, batch, **context):
            return {"actions": torch.zeros(len(batch["obs"]), 6)}

    env = cg.adapt("rllib", Mixed, discrete=3)
    seen, action_space = env.observation_spaces["agent_0"], env.action_spaces["agent_0"]
    module = Deciding(observation_space=seen, action_space=action_space)
    assert not first_actions(coopgym_rllib.as_policy(module))["gifts"].any()
    with pytest.raises(cg.InputError, match="cannot be stochastic"):
        first_actions(coopgym_rllib.as_policy(module, stochastic=True))
    with pytest.raises(cg.InputError, match="which levels"):
        coopgym_rllib.as_policy(Deciding(observation_space=spaces.Box(seen.low, seen.high), action_space=action_space))


@pytest.mark.slow
@pytest.mark.usefixtures("private_ray")
class TestWithRay:
    @pytest.mark.parametrize(
        ("game", "run", "model", "env_config", "stochastic"),
        [
            (Mixed, "PPO", {}, {}, True),
            (Mixed, "PPO", {}, {"discrete": 3}, True),
            (Mixed, "PPO", {"use_lstm": True, "lstm_cell_size": 4}, {"partners": "constant"}, True),
            (Mixed, "APPO", {}, {}, True),
            (Vectors, "SAC", {}, {}, False),
            (Prisoners, "SAC", {}, {}, True),
            (Prisoners, "DQN", {}, {}, False),
        ],
    )
    def test_a_file_trains_and_plays_as_rllib_does(
        self, offered, config_file, tmp_path, game, run, model, env_config, stochastic
    ):
        env_id, folder = offered(game), tmp_path / "run"
        run_config(config_file(env_id, run, model=model, env_config=env_config), folder)
        algorithm = Algorithm.from_checkpoint(str(folder / "rllib_checkpoint"))
        (episode,) = algorithm.env_runner.sample(num_episodes=1, explore=False)
        modules = algorithm.env_runner.module
        algorithm.stop()
        expected = list(episode.get_infos(-1)["agent_0"]["episode_summary"]["true_return"].values())
        partners = {"partners": env_config.get("partners")}
        for source in (folder / "rllib_checkpoint", modules):
            returns = mean_returns(env_id, coopgym_rllib.as_policy(source), episodes=1, **partners)
            assert returns[: len(expected)] == pytest.approx(expected, rel=1e-4)

        stored, converted = cg.load_policy(folder), coopgym_rllib.as_policy(modules, stochastic=stochastic)
        assert (stored.is_stochastic(), isinstance(stored.actor, cg.Networks)) == (stochastic, not model)
        assert mean_returns(env_id, stored, episodes=3, **partners) == pytest.approx(
            mean_returns(env_id, converted, episodes=3, **partners), rel=1e-4
        )

    def test_ippo_learns_the_best_choices_of_a_mixed_game(self, tmp_path):
        options = {"share_parameters": True, "discount": 0, "initial_noise": 0.4}  # These suit so short a run.
        cg.train(Mixed, "rllib", options=options, steps=8000, seed=104, out=tmp_path / "run")
        actions = first_actions(cg.load_policy(tmp_path / "run"))
        assert np.mean(actions["message"] == BEST_MESSAGE) > 0.9
        assert actions["efforts"].mean(axis=0) == pytest.approx(BEST_EFFORTS, abs=0.1)
        assert actions["gifts"].mean() < 2.5  # An untrained policy gives about 5.

"""The trainer's options, and the configurations of BenchMARL's that they become."""

import dataclasses
from typing import Annotated, Any, ClassVar, Literal

import pydantic
import torch
from benchmarl.algorithms import AlgorithmConfig, algorithm_config_registry
from benchmarl.experiment import ExperimentConfig
from benchmarl.models import MlpConfig

import coopetition_gym as cg
from coopgym_benchmarl.critic import SelfishMlpConfig
from coopgym_core import Count, Positive, Share, keyword

TEAM_LEARNERS = ("qmix", "vdn")
"""These maximise the mean of all learners' rewards. In the others each agent learns for its own."""
CENTRALISED_CRITICS = ("maddpg", "masac")
WITH_STATE = (*CENTRALISED_CRITICS, "qmix")
"""These have a critic or a mixer that sees the global state."""


class Options(cg.LearnerOptions):
    defaults = dict(discount=0.9)
    without: ClassVar[tuple[str, ...]] = ("initial_noise", "final_noise")

    num_games: Count = keyword("The games played at once.", 128)
    rollout_steps: Count = keyword("The rounds that each game plays in an iteration.", 8)
    updates: Count = keyword("The gradient steps in an iteration.", 12)
    batch_size: Count = keyword("The game steps in each of those.", 128)
    buffer_size: Count = keyword("The game steps that the replay buffer holds.", 5_000)
    learning_rate: Positive = keyword("Adam's first step size. It falls evenly to 0.", 3e-3)
    target_rate: Share = keyword("How far the target networks move towards the learned ones in each update.", 0.05)
    activation: Literal["relu", "tanh"] = keyword("That of the hidden layers.", "relu")
    loss: Literal["smooth_l1", "l2"] = keyword("The loss of the values: Huber's, or the squared error.", "smooth_l1")
    baseline_rate: Share = keyword("How far the mean that is subtracted from rewards moves in each round.", 0.05)


class ActorCriticOptions(Options):
    defaults = dict(learning_rate=6e-3)

    actor_learning_rate: Positive = keyword("The actor's first step size. A quick actor outruns its critic.", 2e-4)


class DDPGOptions(ActorCriticOptions):
    defaults = dict(learning_rate=0.012, actor_learning_rate=4e-4, initial_noise=0.2)
    without = ()

    final_noise: Positive = keyword("The last. It falls evenly.", 0.03)


class SACOptions(ActorCriticOptions):
    initial_temperature: Positive = keyword("The first weight of the entropy bonus, which SAC then tunes.", 0.05)


class QOptions(Options):
    levels: Annotated[int, pydantic.Field(ge=2, le=1000)] = keyword("The levels of a continuous investment.", 21)
    initial_epsilon: Share = keyword("The first probability of a random action. Those can collapse trust.", 0.03)
    final_epsilon: Share = keyword("The last. It falls evenly.", 0.01)


OPTIONS: dict[str, type[Options]] = {
    "maddpg": DDPGOptions,
    "iddpg": DDPGOptions,
    "masac": SACOptions,
    "qmix": QOptions,
    "vdn": QOptions,
    "iql": QOptions,
}


def algorithm_config(algo: str, options: Options, continuous: bool) -> AlgorithmConfig:
    """BenchMARL's defaults, but with a critic for each agent, since one shared value would pool their rewards."""
    config = algorithm_config_registry[algo].get_from_yaml()
    config.loss_function = options.loss
    if algo in CENTRALISED_CRITICS and continuous:  # A critic of discrete actions has outputs for each agent anyway.
        config.share_param_critic = False
    elif algo == "iddpg":
        config.share_param_critic = options.share_parameters  # This critic sees only its own agent.
    if isinstance(options, SACOptions):
        config.alpha_init = options.initial_temperature
    return config


def model_config(options: Options) -> MlpConfig:
    activation = torch.nn.ReLU if options.activation == "relu" else torch.nn.Tanh
    return dataclasses.replace(MlpConfig.get_from_yaml(), num_cells=[options.hidden] * 2, activation_class=activation)


def critic_config(algo: str, options: Options, continuous: bool) -> MlpConfig:
    mlp = model_config(options)
    return SelfishMlpConfig.like(mlp) if algo in CENTRALISED_CRITICS and continuous else mlp


def experiment_config(options: Options, total_steps: int, folder: str) -> ExperimentConfig:
    """The run keeps the curve and the checkpoints, so BenchMARL's own loggers and evaluation are off."""
    exploration: dict[str, Any] = {}
    if isinstance(options, DDPGOptions):
        exploration = {"exploration_eps_init": options.initial_noise, "exploration_eps_end": options.final_noise}
    elif isinstance(options, QOptions):
        exploration = {"exploration_eps_init": options.initial_epsilon, "exploration_eps_end": options.final_epsilon}
    return dataclasses.replace(
        ExperimentConfig.get_from_yaml(),
        train_device=options.device,
        share_policy_params=options.share_parameters,
        gamma=options.discount,
        lr=options.learning_rate,
        polyak_tau=options.target_rate,
        max_n_frames=total_steps,
        exploration_anneal_frames=total_steps,
        off_policy_n_envs_per_worker=options.num_games,
        off_policy_collected_frames_per_batch=options.num_games * options.rollout_steps,
        off_policy_n_optimizer_steps=options.updates,
        off_policy_train_batch_size=options.batch_size,
        off_policy_memory_size=options.buffer_size,
        evaluation=False,
        evaluation_episodes=1,
        render=False,
        loggers=[],
        create_json=False,
        save_folder=folder,
        **exploration,
    )

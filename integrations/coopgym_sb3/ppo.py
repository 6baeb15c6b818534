"""Trains one policy, shared by all agents, with Stable-Baselines3's PPO."""

import math

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

import coopetition_gym as cg
from coopetition_gym.training.ppo_options import PPOOptions
from coopgym_sb3.centring import CentredGames

AGENT_STEPS = 4_000_000  # The default length of training, over all games and agents.
CHECKPOINT = "sb3_model.zip"


@cg.one_torch_thread()
def train(job: cg.Job) -> cg.Networks:
    options = job.configure(PPOOptions)
    cg.check_device(options.device)
    num_games = options.games_for(len(job.agents))
    venv = job.adapt("sb3", num_games=num_games, observation=options.observation)
    games = CentredGames(venv, options.discount, options.bootstrap, options.initial_noise, job.seed)
    model = make_model(games, options, job.seed)

    steps_per_iteration = num_games * options.rollout_steps
    iterations = -(-job.start(default_steps=AGENT_STEPS // len(job.agents)) // steps_per_iteration)
    for iteration in range(iterations):
        progress = iteration / iterations
        noise = options.noise_at(progress)
        model.policy.log_std.fill_(math.log(noise))
        model.lr_schedule = ConstantSchedule(options.learning_rate * (1 - progress))
        model.learn(games.num_envs * options.rollout_steps, reset_num_timesteps=False)
        job.report(
            (iteration + 1) * steps_per_iteration,
            mean_return=float(np.mean(games.returns)) if games.returns else None,
            policy_loss=model.logger.name_to_value["train/policy_gradient_loss"],
            value_loss=model.logger.name_to_value["train/value_loss"],
            noise=noise,
        )
        games.returns.clear()

    model.save(job.folder / CHECKPOINT)
    actor = (*model.policy.mlp_extractor.policy_net, model.policy.action_net)
    layers = [layer for layer in actor if isinstance(layer, torch.nn.Linear)]
    arrays = [(layer.weight.numpy(force=True), layer.bias.numpy(force=True)) for layer in layers]
    return cg.Networks.from_layers([arrays], observation=options.observation)


def make_model(games: CentredGames, options: PPOOptions, seed: int) -> PPO:
    samples = games.num_envs * options.rollout_steps
    if samples < 2 * options.minibatches:
        raise cg.InputError(f"A rollout of {samples} samples is too short for {options.minibatches} minibatches.")
    model = PPO(
        "MlpPolicy",
        games,
        n_steps=options.rollout_steps,
        batch_size=-(-samples // options.minibatches),
        n_epochs=options.epochs,
        gamma=options.discount,
        gae_lambda=options.gae_lambda,
        learning_rate=options.learning_rate,
        clip_range=options.clip,
        max_grad_norm=options.max_grad_norm,
        policy_kwargs={"net_arch": [options.hidden] * 2, "log_std_init": math.log(options.initial_noise)},
        seed=seed,
        device=options.device,
    )
    model.policy.log_std.requires_grad_(False)
    model.set_logger(Logger(folder=None, output_formats=[]))
    return model

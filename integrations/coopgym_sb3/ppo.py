"""Trains one policy, shared by all agents, with Stable-Baselines3's PPO."""

import math
from typing import Literal

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

import coopetition_gym as cg
from coopgym_core import Count, Keywords, Positive, Share, keyword
from coopgym_sb3.centring import CentredGames

AGENT_STEPS = 4_000_000  # The default length of training, over all games and agents.
CHECKPOINT = "sb3_model.zip"


class Options(Keywords):
    device: str = keyword("The torch device.", "cpu")
    observation: Literal["local", "full", "minimal"] = keyword("The view that agents act on.", "local")
    bootstrap: bool = keyword("Whether to value the game as going on after its last round.", False)
    discount: Share = keyword("The discount of later rewards.", 0.97)
    gae_lambda: Share = keyword("λ of generalised advantage estimation.", 0.8)
    num_games: Count | None = keyword("The games played at once. By default, 1,024 agents' worth.", None)
    rollout_steps: Count = keyword("The rounds that each game plays between updates.", 16)
    epochs: Count = keyword("The passes over each rollout.", 2)
    minibatches: Count = keyword("The updates in each pass.", 4)
    learning_rate: Positive = keyword("Adam's first step size. It falls evenly to 0.", 1e-3)
    clip: Positive = keyword("How far an update may move an action's probability ratio from 1.", 0.2)
    max_grad_norm: Positive = keyword("The largest norm of the gradient.", 0.5)
    hidden: Count = keyword("The width of both hidden layers.", 64)
    initial_noise: Positive = keyword("The first deviation of exploration, on actions in [-1, 1].", 0.3)
    final_noise: Positive = keyword("The last. It falls geometrically.", 0.01)


def train(job: cg.Job) -> cg.Networks:
    options = job.configure(Options)
    cg.check_device(options.device)
    num_games = options.num_games or max(32, 1024 // len(job.agents))
    venv = job.adapt("sb3", num_games=num_games, observation=options.observation)
    games = CentredGames(venv, options.discount, options.bootstrap, options.initial_noise, job.seed)
    model = make_model(games, options, job.seed)

    steps_per_iteration = num_games * options.rollout_steps
    iterations = -(-job.start(default_steps=AGENT_STEPS // len(job.agents)) // steps_per_iteration)
    for iteration in range(iterations):
        progress = iteration / iterations
        noise = options.initial_noise * (options.final_noise / options.initial_noise) ** progress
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


def make_model(games: CentredGames, options: Options, seed: int) -> PPO:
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
    model.policy.log_std.requires_grad_(False)  # Exploration follows a schedule: payoffs have cliffs by their peaks.
    model.set_logger(Logger(folder=None, output_formats=[]))
    return model

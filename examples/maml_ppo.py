"""MAML on PPO in one file: learn a policy from which three gradient steps fit any value of SynergySearch's γ.

    coopgym train SynergySearch-v0 --with examples/maml_ppo.py --set reward_type=cooperative

A task is a value of γ. The game draws γ from the episode's seed, so the games of one task share a seed. For each task,
a copy of the policy takes a few steps on PPO's loss. The original is then moved so that its copies do better, by
differentiating through those steps (Finn, Abbeel and Levine 2017). All agents share the policy.

The run stores the policy before adaptation, which is what `mean_return` and the scorecard measure. The learning curve
also has `adapted_return`. The first five options have the values that Pant and Yu give for this game.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
import pydantic
import torch
from torch import Tensor

import coopetition_gym as cg
from coopgym_core import Count, Keywords, Positive, Share, keyword

Parameters = list[Tensor]
"""The weights and biases of each layer in turn, each with a first axis of tasks."""


class Options(Keywords):
    inner_rate: Positive = keyword("The step size of adaptation.", 0.1)
    outer_rate: Positive = keyword("Adam's step size, for the policy that is adapted.", 3e-4)
    adaptation_steps: Count = keyword("The gradient steps of adaptation. Each has new episodes.", 3)
    tasks: Count = keyword("The values of γ in a batch.", 20)
    hidden: Count = keyword("The width of both hidden layers.", 128)
    episodes: Annotated[int, pydantic.Field(ge=2)] = keyword("The episodes of a task for each step.", 4)
    epochs: Count = keyword("The updates on each batch of tasks.", 1)
    discount: Share = keyword("The discount of later rewards. Most of an action's effect is immediate.", 0.3)
    clip: Positive = keyword("How far an update may move an action's probability ratio from 1.", 0.2)
    max_grad_norm: Positive = keyword("The largest norm of a gradient, in adaptation and outside it.", 0.1)
    std: Positive = keyword("The standard deviation of exploration, on actions in [-1, 1].", 0.05)


@dataclass
class Rollout:
    """Whole episodes. The tensors are [tasks, samples, ...], with a sample for each round, episode and agent."""

    observations: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    metrics: dict[str, float]


def initial_parameters(sizes: list[int]) -> Parameters:
    parameters = []
    for depth, (inputs, outputs) in enumerate(pairwise(sizes), start=2):
        gain = 0.01 if depth == len(sizes) else 2**0.5
        parameters += [torch.nn.init.orthogonal_(torch.empty(inputs, outputs), gain)[None], torch.zeros(1, 1, outputs)]
    return [parameter.requires_grad_() for parameter in parameters]


def action_means(parameters: Parameters, observations: Tensor) -> Tensor:
    values = observations
    for depth, (weight, bias) in enumerate(zip(parameters[::2], parameters[1::2], strict=True)):
        values = torch.baddbmm(bias, values.relu() if depth else values, weight)
    return values


def log_prob(actions: Tensor, means: Tensor, std: float) -> Tensor:
    """Of a normal distribution, without the constant that cancels in a ratio."""
    return -0.5 * ((actions - means) / std).square().sum(-1)


@torch.no_grad()
def play(games: Any, parameters: Parameters, task_seeds: np.ndarray, options: Options) -> Rollout:
    """Play `options.episodes` episodes of each task, with that task's parameters."""
    observations, _ = games.reset(seed=task_seeds.repeat(options.episodes).tolist())
    running = np.ones(games.num_games, bool)
    steps, rewards, played, returns, trust, cooperation = [], [], [], 0.0, [], []
    while running.any():
        seen = torch.as_tensor(observations).reshape(options.tasks, -1, observations.shape[-1])
        means = action_means(parameters, seen)
        actions = means + options.std * torch.randn_like(means)
        observations, paid, terminated, truncated, infos = games.step(actions.reshape(games.action_space.shape))
        steps.append((seen, actions, log_prob(actions, means, options.std)))
        rewards.append(paid * running[:, None])
        played.append(running)
        returns += infos["true_rewards"].mean(axis=1) * running
        trust.append(infos["mean_trust"][running])
        cooperation.append(infos["cooperation_rate"][running])
        running = running & ~(terminated | truncated)

    metrics = {
        "mean_return": np.mean(returns),
        "mean_trust": np.concatenate(trust).mean(),
        "cooperation_rate": np.concatenate(cooperation).mean(),
    }
    columns = (torch.cat(column, dim=1) for column in zip(*steps, strict=True))
    return Rollout(*columns, advantages_of(np.array(rewards), np.array(played), options), metrics)


def advantages_of(rewards: np.ndarray, played: np.ndarray, options: Options) -> Tensor:
    """Compare each discounted return with the mean over the task's episodes at that round, so no critic is needed.

    The rewards are [rounds, games, agents], and `played` says which games had not yet ended in each round.
    """
    to_go = rewards.copy()
    for t in reversed(range(len(rewards) - 1)):
        to_go[t] += options.discount * to_go[t + 1]
    by_task = to_go.reshape(len(rewards), options.tasks, options.episodes, -1)
    advantages = (by_task - by_task.mean(axis=2, keepdims=True)) * played.reshape(*by_task.shape[:3], 1)
    advantages = advantages.swapaxes(0, 1).reshape(options.tasks, -1)
    return torch.as_tensor(advantages / (advantages.std(axis=1, keepdims=True) + 1e-8), dtype=torch.float32)


def ppo_losses(parameters: Parameters, rollout: Rollout, options: Options) -> Tensor:
    """PPO's clipped loss for each task."""
    means = action_means(parameters, rollout.observations)
    ratio = (log_prob(rollout.actions, means, options.std) - rollout.log_probs).clamp(max=10).exp()
    clipped = ratio.clamp(1 - options.clip, 1 + options.clip)
    overshoot = (means.abs() - 1).relu().square().sum(-1)  # Past the bounds, exploring changes nothing.
    return (overshoot - torch.min(ratio * rollout.advantages, clipped * rollout.advantages)).mean(dim=1)


def adapt(parameters: Parameters, rollout: Rollout, options: Options) -> Parameters:
    """One gradient step for each task. The result can be differentiated with respect to the parameters."""
    gradients = torch.autograd.grad(ppo_losses(parameters, rollout, options).sum(), parameters, create_graph=True)
    squares = torch.stack([gradient.detach().square().sum((1, 2), keepdim=True) for gradient in gradients]).sum(0)
    step_sizes = options.inner_rate * (options.max_grad_norm / squares.sqrt()).clamp(max=1)
    return [parameter - step_sizes * gradient for parameter, gradient in zip(parameters, gradients, strict=True)]


def copies(parameters: Parameters, tasks: int) -> Parameters:
    return [parameter.expand(tasks, -1, -1) for parameter in parameters]


def as_networks(parameters: Parameters) -> cg.Networks:
    arrays = [parameter.numpy(force=True) for parameter in parameters]
    return cg.Networks(weights=arrays[::2], biases=[bias[:, 0] for bias in arrays[1::2]], activation="relu")


@cg.one_torch_thread()
def train(job: cg.Job) -> cg.Networks:
    options = job.configure(Options)
    torch.manual_seed(job.seed)
    games = job.adapt("vector", num_games=options.tasks * options.episodes)
    if any(games.action_levels):
        raise cg.InputError("This learner takes only continuous actions.")
    features, axes = games.single_observation_space.shape[-1], len(games.action_axes)
    parameters = initial_parameters([features, options.hidden, options.hidden, axes])
    optimizer = torch.optim.Adam(parameters, lr=options.outer_rate)

    steps = 0
    if state := job.restore():
        for parameter, saved in zip(parameters, state["parameters"], strict=True):
            parameter.data.copy_(saved)
        optimizer.load_state_dict(state["optimizer"])
        torch.set_rng_state(state["rng"])
        steps = state["steps"]

    total_steps = job.start(default_steps=2_000_000)
    while steps < total_steps:
        # Draw tasks, adapt a copy of the policy to each, and play on with the copies.
        task_seeds = torch.randint(2**62, (options.tasks,)).numpy()
        adapted, rollouts = copies(parameters, options.tasks), []
        for _ in range(options.adaptation_steps):
            rollouts.append(play(games, adapted, task_seeds, options))
            adapted = adapt(adapted, rollouts[-1], options)
        after_adapting = play(games, adapted, task_seeds, options)

        # Move the policy so that the adapted copies do better.
        for epoch in range(options.epochs):
            if epoch:
                adapted = copies(parameters, options.tasks)
                for rollout in rollouts:
                    adapted = adapt(adapted, rollout, options)
            optimizer.zero_grad()
            ppo_losses(adapted, after_adapting, options).mean().backward()
            torch.nn.utils.clip_grad_norm_(parameters, options.max_grad_norm)
            optimizer.step()

        steps += sum(each.advantages.numel() for each in (*rollouts, after_adapting)) // games.n_agents
        job.report(steps, **rollouts[0].metrics, adapted_return=after_adapting.metrics["mean_return"])
        if job.checkpoint_due():
            state = {"optimizer": optimizer.state_dict(), "rng": torch.get_rng_state(), "steps": steps}
            job.checkpoint(as_networks(parameters), state | {"parameters": [each.data for each in parameters]})
    return as_networks(parameters)


if __name__ == "__main__":
    # This trains on two batches of tasks, to show that it runs. The command at the top trains for the full length.
    result = cg.train("SynergySearch-v0", train, params={"reward_type": "cooperative"}, steps=64_000)
    print(f"Before adaptation, the mean return is {np.mean(result['mean_return']):,.0f}.")

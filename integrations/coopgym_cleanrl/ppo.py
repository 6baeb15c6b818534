"""Multi-agent PPO in one file: IPPO, or MAPPO with a critic that sees the whole state.

Each agent learns from its own reward. Copy this file and change it; it needs only the installed package:

    python ppo.py TrustDilemma-v0 --algo ippo --set reward_type=cooperative --device cpu

PPO is by Schulman et al. (2017), and the single-file style is CleanRL's.
"""

import copy
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

import coopetition_gym as cg
from coopgym_core import Count, Keywords, Positive, Share, keyword

AGENT_STEPS = 6_000_000  # The default length of training, over all games and agents.
CHECKPOINTS = 8
# Among many learners, each one's effect on its own reward is faint. These defaults then average more and explore more.
CROWD, CROWD_OPTIONS = 8, {"share_parameters": True, "gae_lambda": 0.0, "final_noise": 0.1}


class Options(Keywords):
    device: str = keyword("The torch device.", "cpu")
    observation: Literal["local", "full", "minimal"] = keyword("The view that agents act on.", "local")
    history: Count = keyword("How many of its last observations an agent sees.", 1)
    share_parameters: bool = keyword("Whether all agents use one network.", False)
    past_partners: Share = keyword("The share of games played beside earlier checkpoints (fictitious co-play).", 0.0)
    bootstrap: bool = keyword("Whether to value the game as going on after its last round.", False)
    discount: Share = keyword("The discount of later rewards.", 0.97)
    gae_lambda: Share = keyword("λ of generalised advantage estimation.", 0.8)
    num_games: Count | None = keyword("The games played at once. By default, 512 agents' worth.", None)
    rollout_steps: Count = keyword("The rounds that each game plays between updates.", 16)
    epochs: Count = keyword("The passes over each rollout.", 2)
    minibatches: Count = keyword("The updates in each pass.", 4)
    learning_rate: Positive = keyword("Adam's first step size. It falls evenly to 0.", 1e-3)
    clip: Positive = keyword("How far an update may move an action's probability ratio from 1.", 0.2)
    max_grad_norm: Positive = keyword("The largest norm of each network's gradient.", 0.5)
    hidden: Count = keyword("The width of both hidden layers.", 32)
    initial_noise: Positive = keyword("The first deviation of exploration, on actions in [-1, 1].", 0.3)
    final_noise: Positive = keyword("The last. It falls geometrically: payoffs have cliffs by their peaks.", 0.01)


class Perceptrons(nn.Module):
    """One network for each agent, or one for all, applied to [agents, samples, inputs] in one pass."""

    def __init__(self, networks: int, sizes: list[int], last_gain: float) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for depth, (inputs, outputs) in enumerate(pairwise(sizes), start=2):
            gain = last_gain if depth == len(sizes) else 1.0
            layers = [nn.init.orthogonal_(torch.empty(inputs, outputs), gain) for _ in range(networks)]
            self.weights.append(torch.stack(layers))
            self.biases.append(torch.zeros(networks, 1, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        values = inputs.reshape(len(self.weights[0]), -1, inputs.shape[-1])
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.baddbmm(bias, values.relu() if depth else values, weight)
        return values.reshape(*inputs.shape[:-1], -1)

    def clip_gradients(self, largest: float) -> None:
        """Network by network, so that no agent's update depends on another's."""
        gradients = [parameter.grad for parameter in self.parameters() if parameter.grad is not None]
        norms = torch.stack([gradient.square().sum((1, 2), keepdim=True) for gradient in gradients]).sum(0).sqrt()
        for gradient in gradients:
            gradient *= largest / norms.clamp(min=largest)


class Games:
    """The batch as tensors [agents, games, ...], with each agent's last observations side by side."""

    def __init__(self, job: cg.Job, options: Options, num_games: int) -> None:
        self.env = job.adapt("vector", num_games=num_games, observation=options.observation, autoreset="off")
        self.device, self.history, self.centralised = options.device, options.history, job.algo == "mappo"
        self.action_shape = (num_games, *self.env.single_action_space.shape)
        self.inputs = self.padded(self.env.reset(seed=job.seed)[0])
        self.finished: list[Any] = []

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.device)

    def padded(self, observations: Any) -> Tensor:
        newest = self.tensor(observations).transpose(0, 1)
        return nn.functional.pad(newest, (0, newest.shape[-1] * (self.history - 1))).contiguous()

    def critic_inputs(self) -> Tensor:
        return self.tensor(self.env.state())[None] if self.centralised else self.inputs

    def step(self, actions: Tensor) -> tuple[Tensor, Any, Any, Any]:
        """The rewards, then for each game whether it was terminated or truncated, and its rounds played."""
        chosen = actions.transpose(0, 1).reshape(self.action_shape).cpu().numpy()
        observations, rewards, terminated, truncated, infos = self.env.step(chosen)
        newest = self.tensor(observations).transpose(0, 1)
        self.inputs = torch.cat([newest, self.inputs[..., : -newest.shape[-1]]], dim=-1)
        self.finished += infos["true_returns"][terminated | truncated].mean(axis=1).tolist()
        return self.tensor(rewards).T, terminated, truncated, infos["step"]

    def restart(self, mask: Any) -> None:
        if mask.any():
            observations, _ = self.env.reset(options={"reset_mask": mask})
            self.inputs[:, torch.as_tensor(mask, device=self.device)] = self.padded(observations[mask])


@cg.one_torch_thread()
def train(job: cg.Job) -> cg.Networks:
    if len(job.agents) >= CROWD:
        job.options = CROWD_OPTIONS | job.options
    options = job.configure(Options)
    cg.check_device(options.device)
    torch.manual_seed(job.seed)
    n_agents, rollout = len(job.agents), options.rollout_steps
    num_games = options.num_games or max(32, 512 // n_agents)
    if options.minibatches > num_games * rollout:
        raise cg.InputError("minibatches cannot exceed num_games times rollout_steps.")
    if options.past_partners and n_agents == 1:
        raise cg.InputError("past_partners needs two or more learners, and partners leave only one.")
    games = Games(job, options, num_games)
    axes = int(np.prod(games.action_shape[2:]))

    # Agents have separate networks unless they share one. The centralised critic has an output for each agent.
    networks, hidden = 1 if options.share_parameters else n_agents, [options.hidden] * 2
    actor = Perceptrons(networks, [games.inputs.shape[-1], *hidden, axes], last_gain=0.01).to(options.device)
    critic_sizes = [games.critic_inputs().shape[-1], *hidden, n_agents if games.centralised else 1]
    critic = Perceptrons(1 if games.centralised else networks, critic_sizes, last_gain=0.1).to(options.device)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], eps=1e-5, fused=True)

    def value_of(inputs: Tensor) -> Tensor:
        values: Tensor = critic(inputs)
        return values[0].T if games.centralised else values[..., 0]

    # In a co-play game one seat learns, and a frozen checkpoint plays the others.
    co_play = torch.arange(round(options.past_partners * num_games), device=options.device)
    learning = torch.ones(n_agents, num_games, dtype=torch.bool, device=options.device)
    learning[:, co_play] = torch.arange(n_agents, device=options.device)[:, None] == co_play % n_agents
    checkpoints = [copy.deepcopy(actor)]

    def choose(inputs: Tensor, noise: float) -> tuple[Tensor, Tensor]:
        means = actor(inputs)
        for checkpoint, part in zip(checkpoints, co_play.chunk(len(checkpoints)), strict=False):
            if len(part):
                means[:, part] = means[:, part].where(learning[:, part, None], checkpoint(inputs[:, part]))
        draws = torch.randn_like(means)
        return means + noise * draws, -0.5 * draws.square().sum(-1)

    total_steps = job.start(default_steps=AGENT_STEPS // n_agents)
    iterations = -(-total_steps // (num_games * rollout))

    # Restart the games one after another, so that every rollout has rounds from all parts of an episode.
    stagger = min(job.max_steps, 1000)
    with torch.no_grad():
        for turn in range(stagger if iterations else 0):
            _, terminated, truncated, _ = games.step(choose(games.inputs, options.initial_noise)[0])
            games.restart(terminated | truncated | (np.arange(num_games) * stagger // num_games == turn))
    games.finished.clear()

    usual_reward = value_scale = torch.empty(0)
    for iteration in range(iterations):
        progress = iteration / iterations
        noise = options.initial_noise * (options.final_noise / options.initial_noise) ** progress
        optimizer.param_groups[0]["lr"] = options.learning_rate * (1 - progress)
        if len(co_play) and progress * CHECKPOINTS >= len(checkpoints):
            checkpoints.append(copy.deepcopy(actor))

        # Play a rollout. Everything is stacked as [agents, rounds, games, ...].
        rows = []
        with torch.no_grad():
            for _ in range(rollout):
                seen, state = games.inputs, games.critic_inputs()
                action, log_prob = choose(seen, noise)
                reward, terminated, truncated, played = games.step(action)
                after = torch.zeros_like(reward)
                if options.bootstrap and truncated.any():
                    after = value_of(games.critic_inputs()) * games.tensor(truncated & ~terminated)
                cut_off = terminated * cg.worth_of_rounds(job.max_steps - played, options.discount, options.bootstrap)
                flags = games.tensor(np.array([terminated | truncated, cut_off]))
                rows.append((seen, state, action, log_prob, reward, after, flags))
                games.restart(terminated | truncated)
            inputs, states, actions, log_probs, rewards, final_values, flags = (
                torch.stack(column, dim=1) for column in zip(*rows, strict=True)
            )
            ended, cut_off = flags

            # A choice moves the return by about 1% of it. So the critic learns only what differs from the usual
            # reward, and a collapse is charged the usual reward of the rounds that it cuts off. No optimum moves.
            typical = rewards.mean((1, 2), keepdim=True)
            usual_reward = usual_reward.lerp(typical, 0.05) if iteration else typical
            rewards = rewards - usual_reward * (1 + cut_off)
            if not iteration:
                value_scale = rewards.std((1, 2), keepdim=True, correction=0).clamp(min=1e-3) * 3

            values = value_of(states.flatten(1, 2)).view_as(rewards) * value_scale
            next_value, advantage = value_of(games.critic_inputs()) * value_scale[:, 0], torch.zeros_like(reward)
            advantages = torch.empty_like(rewards)
            for t in reversed(range(rollout)):
                future = (1 - ended[t]) * next_value + final_values[:, t] * value_scale[:, 0]
                surprise = rewards[:, t] + options.discount * future - values[:, t]
                advantage = surprise + options.discount * options.gae_lambda * (1 - ended[t]) * advantage
                advantages[:, t], next_value = advantage, values[:, t]
            targets = (advantages + values) / value_scale
            advantages -= advantages.mean((1, 2), keepdim=True)
            advantages /= advantages.square().mean((1, 2), keepdim=True).sqrt() + 1e-8

        # Learn from it.
        weights = learning[:, None].expand_as(rewards).float()
        batch = [each.flatten(1, 2) for each in (inputs, states, actions, log_probs, advantages, targets, weights)]
        for _ in range(options.epochs):
            for part in torch.randperm(num_games * rollout, device=options.device).tensor_split(options.minibatches):
                seen, state, action, log_prob, advantage, target, weight = (
                    each.index_select(1, part) for each in batch
                )
                means = actor(seen)
                ratio = (-0.5 * ((action - means) / noise).square().sum(-1) - log_prob).clamp(max=10).exp()
                gain = torch.min(ratio * advantage, ratio.clamp(1 - options.clip, 1 + options.clip) * advantage)
                overshoot = (means.abs() - 1).relu().square().sum(-1)  # Past the bounds, exploring changes nothing.
                policy_loss = (weight * (overshoot - gain)).mean(1).sum()
                value_errors = nn.functional.huber_loss(value_of(state), target, reduction="none")
                value_loss = (weight * value_errors).mean(1).sum()
                optimizer.zero_grad()
                (policy_loss + value_loss).backward()
                actor.clip_gradients(options.max_grad_norm)
                critic.clip_gradients(options.max_grad_norm)
                optimizer.step()

        job.report(
            (iteration + 1) * num_games * rollout,
            mean_return=float(np.mean(games.finished)) if games.finished else None,
            policy_loss=policy_loss.item() / n_agents,
            value_loss=value_loss.item() / n_agents,
            noise=noise,
        )
        games.finished.clear()

    return cg.Networks(
        weights=[weight.numpy(force=True) for weight in actor.weights],
        biases=[bias[:, 0].numpy(force=True) for bias in actor.biases],
        activation="relu",
        observation=options.observation,
        history=options.history,
    )


if __name__ == "__main__":
    cg.run_script(train, Options, algorithms=("ippo", "mappo"))

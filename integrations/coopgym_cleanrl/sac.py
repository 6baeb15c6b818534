"""Multi-agent SAC in one file: ISAC, or MASAC with critics that see the whole state and every action.

Each agent learns from its own reward. Copy this file and change it; it needs only the installed package:

    python sac.py TrustDilemma-v0 --algo masac --set reward_type=cooperative --device cpu

SAC is by Haarnoja et al. (2018), and the single-file style is CleanRL's.
"""

import copy
import math
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import coopetition_gym as cg
from coopgym_core import Count, Keywords, Positive, Share, keyword

AGENT_STEPS = 600_000  # The default length of training, over all games and agents.
REPORT_EVERY = 100
BUFFER_BYTES = 2**30


class Options(Keywords):
    device: str = keyword("The torch device.", "cpu")
    observation: Literal["local", "full", "minimal"] = keyword("The view that agents act on.", "local")
    bootstrap: bool = keyword("Whether to value the game as going on after its last round.", False)
    discount: Share = keyword("The discount of later rewards.", 0.95)
    num_games: Count = keyword("The games played at once. There is an update after each of their rounds.", 32)
    buffer_size: Count = keyword("The most game steps to remember, within 1 GiB.", 100_000)
    batch_size: Count = keyword("The game steps in each update.", 128)
    learning_rate: Positive = keyword("Adam's first step size. It falls evenly to 0.", 1e-3)
    tau: Share = keyword("How fast the target critics follow.", 0.02)
    hidden: Count = keyword("The width of both hidden layers.", 64)
    initial_noise: Positive = keyword("The first deviation of actions in [-1, 1] that the temperature aims at.", 0.3)
    final_noise: Positive = keyword("The last. It falls geometrically.", 0.02)


class Stack(nn.Module):
    """Several ReLU networks of one shape, applied to [networks, samples, inputs] in one pass."""

    def __init__(self, networks: int, *sizes: int) -> None:
        super().__init__()
        shapes = [(networks, inputs, outputs) for inputs, outputs in pairwise(sizes)]
        self.weights = nn.ParameterList((2 * torch.rand(shape) - 1) / shape[1] ** 0.5 for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(networks, 1, size) for size in sizes[1:])
        self.weights[-1].data *= 0.01

    def forward(self, values: Tensor) -> Tensor:
        *hidden, (last_weight, last_bias) = zip(self.weights, self.biases, strict=True)
        for weight, bias in hidden:
            values = torch.baddbmm(bias, values, weight).relu()
        return torch.baddbmm(last_bias, values, last_weight)


def sample(actor: Stack, observations: Tensor) -> tuple[Tensor, Tensor]:
    """Actions in (-1, 1) as [agents, samples, axes], and their log densities."""
    means, raw = actor(observations).chunk(2, dim=-1)
    log_deviations, draws = 3 * raw.tanh() - 2.5, torch.randn_like(means)
    unbounded = means + log_deviations.exp() * draws
    log_slopes = 2 * (math.log(2) - unbounded - functional.softplus(-2 * unbounded))
    return unbounded.tanh(), (-0.5 * draws.square() - 0.5 * math.log(math.tau) - log_deviations - log_slopes).sum(-1)


@cg.one_torch_thread()
def train(job: cg.Job) -> cg.Networks:
    options = job.configure(Options)
    cg.check_device(options.device)
    torch.manual_seed(job.seed)
    games = job.adapt("vector", num_games=options.num_games, observation=options.observation, autoreset="off")
    n_agents, centralised = games.n_agents, job.algo == "masac"
    axes, features = int(np.prod(games.single_action_space.shape[1:])), games.single_observation_space.shape[-1]

    def tensor(array: Any) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=options.device)

    def observed(observations: Any) -> tuple[Tensor, Tensor]:
        """What the actors see and what the critics see, as [agents or 1, games, features]."""
        seen = tensor(observations).transpose(0, 1)
        return seen, tensor(games.state())[None] if centralised else seen

    # Each agent has an actor, two critics and a temperature.
    critic_inputs = games.state_space.shape[0] + n_agents * axes if centralised else features + axes
    actor = Stack(n_agents, features, options.hidden, options.hidden, 2 * axes).to(options.device)
    critics = Stack(2 * n_agents, critic_inputs, options.hidden, options.hidden, 1).to(options.device)
    targets = copy.deepcopy(critics).requires_grad_(False)
    log_temperature = nn.Parameter(tensor(np.full((n_agents, 1), -4.0)))
    actor_optimizer = torch.optim.Adam([*actor.parameters(), log_temperature], fused=True)
    critic_optimizer = torch.optim.Adam(critics.parameters(), fused=True)
    is_own = torch.eye(n_agents, dtype=torch.bool, device=options.device)[:, None, :, None]

    def q_values(networks: Stack, context: Tensor, actions: Tensor) -> Tensor:
        """As [2, agents, samples]. An agent's critics pass gradients to its own action alone."""
        if centralised:
            everyones = actions.transpose(0, 1)
            actions = torch.where(is_own, everyones, everyones.detach()).flatten(2)
        inputs = torch.cat([context.expand(n_agents, -1, -1), actions], dim=-1)
        values: Tensor = networks(inputs.repeat(2, 1, 1))
        return values.view(2, n_agents, -1)

    iterations = -(-job.start(default_steps=AGENT_STEPS // n_agents) // options.num_games)
    seen, context = observed(games.reset(seed=job.seed)[0])
    buffer: list[Tensor] = []
    finished: list[float] = []
    for iteration in range(iterations):
        # Play a round.
        with torch.no_grad():
            action, _ = sample(actor, seen)
        chosen = action.transpose(0, 1).reshape(games.action_space.shape).cpu().numpy()
        observations, rewards, terminated, truncated, infos = games.step(chosen)
        ended, next_inputs = terminated | truncated, observed(observations)
        finished += infos["true_returns"][ended].mean(axis=1).tolist()

        # The critics learn what differs from the usual reward, and a collapse is charged for what it cuts off.
        reward, stops = tensor(rewards).T, tensor(terminated if options.bootstrap else ended)[None]
        later = cg.worth_of_rounds(job.max_steps - infos["step"], options.discount, options.bootstrap)
        cut_off = tensor(terminated * later)[None]
        step = [seen, context, action, *next_inputs, reward, stops, cut_off]
        if not iteration:
            rounds = min(options.buffer_size // options.num_games, BUFFER_BYTES // sum(part.nbytes for part in step))
            buffer = [part.new_empty(len(part), max(rounds, 1), *part.shape[1:]) for part in step]
            usual_reward = reward.mean(1, keepdim=True)
        for stored, part in zip(buffer, step, strict=True):
            stored[:, iteration % stored.shape[1]] = part
        usual_reward = usual_reward.lerp(reward.mean(1, keepdim=True), 0.002)
        seen, context = observed(games.reset(options={"reset_mask": ended})[0]) if ended.any() else next_inputs

        progress = iteration / iterations
        for optimizer in (actor_optimizer, critic_optimizer):
            optimizer.param_groups[0]["lr"] = options.learning_rate * (1 - progress)
        filled = min(iteration + 1, buffer[0].shape[1]) * options.num_games
        drawn = torch.randint(filled, (options.batch_size,), device=options.device)
        before, state, taken, after, next_state, reward, stops, cut_off = (
            stored.flatten(1, 2).index_select(1, drawn) for stored in buffer
        )

        # The critics. The entropy bonus is counted from its aim, so that ending early is neither paid nor fined.
        noise = options.initial_noise * (options.final_noise / options.initial_noise) ** progress
        aim, temperature = axes * math.log(noise * math.sqrt(math.tau * math.e)), log_temperature.detach().exp()
        with torch.no_grad():
            next_action, next_log_prob = sample(actor, after)
            future = q_values(targets, next_state, next_action).amin(0) - temperature * (next_log_prob + aim)
            target = reward - usual_reward * (1 + cut_off) + options.discount * (1 - stops) * future
        critic_loss = functional.huber_loss(q_values(critics, state, taken), target.expand(2, -1, -1))
        critic_optimizer.zero_grad()
        critic_loss.backward()
        critic_optimizer.step()

        # The actors and their temperatures.
        action, log_prob = sample(actor, before)
        actor_loss = (temperature * log_prob - q_values(critics, state, action).amin(0)).mean()
        temperature_loss = -(log_temperature * (log_prob.detach() + aim)).mean()
        actor_optimizer.zero_grad()
        (actor_loss + temperature_loss).backward(inputs=actor_optimizer.param_groups[0]["params"])
        actor_optimizer.step()
        for follower, leader in zip(targets.parameters(), critics.parameters(), strict=True):
            follower.lerp_(leader.detach(), options.tau)

        if (iteration + 1) % REPORT_EVERY == 0 or iteration + 1 == iterations:
            losses = {"actor_loss": actor_loss.item(), "critic_loss": critic_loss.item()}
            mean_return = float(np.mean(finished)) if finished else None
            job.report((iteration + 1) * options.num_games, mean_return=mean_return, **losses)
            finished.clear()

    weights = [weight.numpy(force=True) for weight in actor.weights]
    biases = [bias[:, 0].numpy(force=True) for bias in actor.biases]
    weights[-1], biases[-1] = weights[-1][..., :axes], biases[-1][..., :axes]  # The means alone.
    return cg.Networks(weights, biases, activation="relu", output="tanh", observation=options.observation)


if __name__ == "__main__":
    cg.run_script(train, Options, algorithms=("isac", "masac"))

"""Multi-agent SAC in one file: ISAC, or MASAC with critics that see the whole state and every action.

Each agent learns from its own reward. Copy this file and change it; it needs only the installed package:

    python sac.py TrustDilemma-v0 --algo masac --set reward_type=cooperative --device cpu

SAC is by Haarnoja et al. (2018), and the single-file style is CleanRL's.
"""

import copy
import math
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

import coopetition_gym as cg
from coopgym_cleanrl.actions import draw_levels, entropy_of_levels
from coopgym_cleanrl.learner import Learner
from coopgym_cleanrl.networks import Adam, StackedMLP
from coopgym_core import Count, Positive, Share, keyword

ALGORITHMS = ("isac", "masac")
DEFAULT_AGENT_STEPS = 320_000  # The default length of training, in decisions over all games and agents.
REPORT_EVERY = 50
BUFFER_BYTES = 2**30
INITIAL_LOG_TEMPERATURE, TEMPERATURE_RATE = -6.0, 0.02
# An action has a faint effect on its value, so the critics' inputs for actions are scaled up.
MEAN_ACTION_SCALE, EXPLORATION_SCALE = 3.0, 5.0


class Options(cg.LearnerOptions):
    # Actors that outrun their critics climb the critics' errors, and selfish agents then give too little.
    defaults = dict(discount=0.9, num_games=64, learning_rate=3e-4, hidden=32, final_noise=0.015)
    without = ("share_parameters",)

    buffer_size: Count = keyword("The most game steps to remember, within 1 GiB.", 5_000)
    batch_size: Count = keyword("The game steps in each update. There is an update after every round.", 128)
    critic_learning_rate: Positive = keyword("The critics' first step size. They must keep up with the actors.", 3e-3)
    tau: Share = keyword("How fast the target critics follow.", 0.05)


class Transitions(NamedTuple):
    """Rounds of play. Everything is [games, agents, ...], with an agents' axis of 1 for what they have in common."""

    observations: Tensor
    states: Tensor
    mean_actions: Tensor
    actions: Tensor
    rewards: Tensor
    continues: Tensor
    next_observations: Tensor
    next_states: Tensor


class ReplayBuffer:
    """Keeps the latest transitions, each flattened into one row."""

    def __init__(self, first: Transitions, most_rows: int) -> None:
        self.shapes = [part.shape[1:] for part in first]
        self.widths = [shape.numel() for shape in self.shapes]
        num_games, row_bytes = len(first.rewards), 4 * sum(self.widths)
        rounds = max(1, min(most_rows, BUFFER_BYTES // row_bytes) // num_games)
        self.rows = first.rewards.new_empty(rounds * num_games, sum(self.widths))
        self.added = 0
        self.add(first)

    def add(self, transitions: Transitions) -> None:
        rows = torch.cat([part.flatten(1) for part in transitions], dim=1)
        start = self.added % len(self.rows)
        self.rows[start : start + len(rows)] = rows
        self.added += len(rows)

    def sample(self, size: int, rng: torch.Generator) -> Transitions:
        drawn = torch.randint(min(self.added, len(self.rows)), (size,), generator=rng, device=rng.device)
        parts = self.rows.index_select(0, drawn).split(self.widths, dim=1)
        return Transitions(*(part.view(size, *shape) for part, shape in zip(parts, self.shapes, strict=True)))

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows[: self.added], "added": self.added}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.added = state["added"]
        self.rows[: self.added] = state["rows"]


class SAC(Learner):
    """The learners of one job. Each has an actor, two critics and a temperature."""

    options: Options
    saved_parts = ("actor", "critics", "target_critics", "actor_optimizer", "critic_optimizer", "buffer")

    def __init__(self, job: cg.Job, options: Options) -> None:
        super().__init__(job, options)
        self.centralised, self.std = job.algo == "masac", options.initial_noise
        n_agents, features = self.observations.shape[1:]
        hidden = [options.hidden, options.hidden]
        context, actions_seen = (self.states().shape[-1], n_agents) if self.centralised else (features, 1)
        critic_inputs = context + 2 * actions_seen * self.layout.size
        self.output_sizes = [self.layout.size, self.layout.continuous_axes]  # The second are standard deviations.
        self.actor = StackedMLP(n_agents, [features, *hidden, sum(self.output_sizes)], output_gain=0.01).to(self.device)
        self.critics = StackedMLP(2 * n_agents, [critic_inputs, *hidden, 1], output_gain=0.01).to(self.device)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        self.log_temperature = torch.full((n_agents,), INITIAL_LOG_TEMPERATURE, device=self.device)
        self.actor_optimizer = Adam(self.actor.parameters())
        self.critic_optimizer = Adam(self.critics.parameters())
        self.is_own = torch.eye(n_agents, dtype=torch.bool, device=self.device)[..., None]

        with torch.no_grad():
            self.buffer = ReplayBuffer(self.play_round(), options.buffer_size)

    def learn(self) -> cg.Networks:
        """Train to the end of the job, from its last checkpoint if it is resumed, and return the policy."""
        job, options = self.job, self.options
        iterations = math.ceil(job.start(DEFAULT_AGENT_STEPS // len(job.agents)) / self.num_games)
        done = 0
        if saved := job.restore():
            done = saved["iterations"]
            self.load_state_dict(saved["learner"])

        for iteration in range(done, iterations):
            # The actors slow down as the noise falls, as the critics know only the actions that it reaches.
            progress = iteration / iterations
            self.std = options.noise_at(progress)
            slowdown = math.sqrt(self.std / options.initial_noise)

            with torch.no_grad():
                self.buffer.add(self.play_round())
            batch = self.buffer.sample(options.batch_size, self.rng)
            critic_loss = self.update_critics(batch, options.critic_learning_rate * (1 - progress))
            actor_loss = self.update_actors(batch, options.learning_rate * (1 - progress) * slowdown)

            if (iteration + 1) % REPORT_EVERY == 0 or iteration + 1 == iterations:
                losses = {"actor_loss": actor_loss.item(), "critic_loss": critic_loss.item()}
                job.report((iteration + 1) * self.num_games, **losses)
                if job.checkpoint_due():
                    job.checkpoint(self.policy(), {"iterations": iteration + 1, "learner": self.state_dict()})
        return self.policy()

    def play_round(self) -> Transitions:
        """Play one round in every game, and restart those that end."""
        observations, states = self.observations, self.states()
        mean_actions, actions, _ = self.sample(observations)
        seen, rewards, terminated, truncated, _ = self.games.step(self.layout.for_games(actions))
        ended = terminated | truncated

        continues = self.tensor(~(terminated if self.options.bootstrap else ended))[:, None]
        self.observations = self.tensor(seen)
        outcome = (self.tensor(rewards), continues, self.observations, self.states())
        if ended.any():
            self.observations = self.tensor(self.games.reset(options={"reset_mask": ended})[0])
        return Transitions(observations, states, mean_actions, actions, *outcome)

    def sample(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The actions without noise, actions drawn from the policies, and the log densities of those.

        On a discrete axis the first are the levels' probabilities, and the last is its expected value.
        """
        outputs, raw_stds = self.actor(observations).split(self.output_sizes, dim=-1)
        means, logits = self.layout.split(outputs)
        log_stds = math.log(self.std) + raw_stds.tanh()  # An actor may stray from the schedule by a factor of e.
        draws = torch.randn(means.shape, generator=self.rng, device=self.device)
        unbounded = means + log_stds.exp() * draws
        gaussian_log_probs = -0.5 * draws.square() - log_stds - 0.5 * math.log(math.tau)
        log_tanh_slopes = 2 * (math.log(2) - unbounded - functional.softplus(-2 * unbounded))
        log_probs = (gaussian_log_probs - log_tanh_slopes).sum(-1) - entropy_of_levels(logits)
        mean_actions = self.layout.join(means.detach().tanh(), [each.detach().softmax(-1) for each in logits])
        return mean_actions, self.layout.join(unbounded.tanh(), draw_levels(logits, self.rng)), log_probs

    def q_values(
        self, critics: StackedMLP, observations: Tensor, states: Tensor, mean_actions: Tensor, actions: Tensor
    ) -> Tensor:
        """As [samples, 2, agents]. An agent's critics pass gradients to its own action alone.

        The agents' actions drift together as they learn. A critic that saw only its agent's action would credit that
        with the work of them all, and selfish agents would work like a team. So an action is given in two parts, the
        policy's mean and the exploration around it. The actors learn from the second, which is the agent's alone.
        """
        samples, n_agents = actions.shape[:2]
        parts = torch.cat([MEAN_ACTION_SCALE * mean_actions, EXPLORATION_SCALE * (actions - mean_actions)], dim=-1)
        if self.centralised:
            everyones = torch.where(self.is_own, parts[:, None], parts[:, None].detach()).flatten(2)
            inputs = torch.cat([states.expand(-1, n_agents, -1), everyones], dim=-1)
        else:
            inputs = torch.cat([observations, parts], dim=-1)
        values: Tensor = critics(inputs.repeat(1, 2, 1))
        return values.view(samples, 2, n_agents)

    def update_critics(self, batch: Transitions, learning_rate: float) -> Tensor:
        """Move the critics towards their soft Bellman targets, and the target critics after them."""
        with torch.no_grad():
            next_means, next_actions, next_log_probs = self.sample(batch.next_observations)
            next_q = self.q_values(
                self.target_critics, batch.next_observations, batch.next_states, next_means, next_actions
            )
            # The entropy bonus is counted from its target, so that ending early is neither paid nor fined.
            entropy_bonus = self.log_temperature.exp() * (-next_log_probs - self.target_entropy())
            target = batch.rewards + self.options.discount * batch.continues * (next_q.amin(1) + entropy_bonus)
        q = self.q_values(self.critics, batch.observations, batch.states, batch.mean_actions, batch.actions)
        loss = functional.huber_loss(q, target[:, None].expand_as(q))
        self.critic_optimizer.minimise(loss, learning_rate)
        for follower, leader in zip(self.target_critics.parameters(), self.critics.parameters(), strict=True):
            follower.lerp_(leader.detach(), self.options.tau)
        return loss

    def update_actors(self, batch: Transitions, learning_rate: float) -> Tensor:
        """Improve the actors, and move each temperature towards the one that gives the target entropy."""
        mean_actions, actions, log_probs = self.sample(batch.observations)
        q = self.q_values(self.critics, batch.observations, batch.states, mean_actions, actions)
        actor_loss = (self.log_temperature.exp() * log_probs - q.amin(1)).mean()
        self.actor_optimizer.minimise(actor_loss, learning_rate)
        entropy = -log_probs.detach().mean(0)
        self.log_temperature += TEMPERATURE_RATE * (self.target_entropy() - entropy).clamp(-1, 1)
        return actor_loss

    def target_entropy(self) -> float:
        """That of normal noise with the scheduled standard deviation, and that share of the discrete axes' largest."""
        of_noise = self.layout.continuous_axes * math.log(self.std * math.sqrt(math.tau * math.e))
        return of_noise + min(self.std, 1) * self.layout.largest_entropy

    def states(self) -> Tensor:
        """The state of each game if the critics are centralised, and otherwise an array with no features."""
        if self.centralised:
            return self.tensor(self.games.state())[:, None]
        return self.observations[:, :1, :0]

    def policy(self) -> cg.Networks:
        """The actors, which draw their discrete levels but play without noise."""
        weights, biases = self.actor.as_arrays()
        weights[-1], biases[-1] = weights[-1][..., : self.layout.size], biases[-1][..., : self.layout.size]
        return self.as_networks(weights, biases, output="tanh")

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"log_temperature": self.log_temperature}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.log_temperature.copy_(state["log_temperature"])


@cg.one_torch_thread()
def train(job: cg.Job) -> cg.Networks:
    return SAC(job, job.configure(Options)).learn()


if __name__ == "__main__":
    cg.run_script(train, Options, algorithms=ALGORITHMS)

"""A learner in one file: REINFORCE, with a GRU that all agents share.

    coopgym train TrustDilemma-v0 --with gru_reinforce.py --option hidden=8

own_learner.yaml enters it in a study.
"""

import numpy as np
import torch
from torch import nn

import coopetition_gym as cg
from coopgym_core import Count, Keywords, Positive, Share, keyword


class Options(Keywords):
    hidden: Count = keyword("The size of the GRU's memory.", 16)
    num_games: Count = keyword("The episodes that are played for each update.", 64)
    learning_rate: Positive = keyword("Adam's step size.", 0.01)
    discount: Share = keyword("The discount of later rewards.", 0.9)
    noise: Positive = keyword("The deviation of exploration, on actions in [-1, 1].", 0.1)


class Actor(nn.Module):
    """Observations and memory are [games, agents, ...], and actions are [games, agents]."""

    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.gru, self.head = nn.GRUCell(features, hidden), nn.Linear(hidden, 1)

    def forward(self, observations: torch.Tensor, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        memory = self.gru(observations.flatten(0, 1), memory.flatten(0, 1)).reshape(memory.shape)
        return self.head(memory).squeeze(-1).tanh(), memory


def play_episodes(actor: Actor, games, rounds: int, options: Options) -> tuple[torch.Tensor, float]:
    """Play one episode of each game. Returns the loss, and their mean return."""
    observations, _ = games.reset(seed=int(torch.randint(2**32, ())))
    memory = torch.zeros(*observations.shape[:2], options.hidden)
    is_playing = np.ones(options.num_games, bool)
    history, returns = [], np.zeros(options.num_games)
    for _ in range(rounds):
        means, memory = actor(torch.as_tensor(observations), memory)
        distribution = torch.distributions.Normal(means, options.noise)
        actions = distribution.sample()
        observations, rewards, terminated, truncated, infos = games.step(actions.numpy())
        mask = torch.as_tensor(is_playing)[:, None]
        history.append((distribution.log_prob(actions) * mask, torch.as_tensor(rewards) * mask))
        returns += infos["true_rewards"].mean(axis=1) * is_playing
        is_playing = is_playing & ~(terminated | truncated)

    # Each agent learns from its own reward, compared with what it got in the other games from the same round on.
    loss = future_rewards = torch.zeros(())
    for log_probs, rewards in reversed(history):
        future_rewards = rewards + options.discount * future_rewards
        advantages = (future_rewards - future_rewards.mean(0)) / (future_rewards.std(0) + 1e-8)
        loss = loss - (log_probs * advantages).mean() / rounds
    return loss, returns.mean()


@cg.one_torch_thread()
def train(job: cg.Job):
    options = job.configure(Options)
    torch.manual_seed(job.seed)
    games = job.adapt("vector", num_games=options.num_games)
    actor = Actor(games.single_observation_space.shape[-1], options.hidden)
    optimizer = torch.optim.Adam(actor.parameters(), options.learning_rate)
    policy = cg.as_policy(actor, normalize=True, memory=options.hidden)

    steps = 0
    if state := job.restore():
        steps = state["steps"]
        actor.load_state_dict(state["actor"])
        optimizer.load_state_dict(state["optimizer"])
        torch.set_rng_state(state["rng"])

    total_steps = job.start(default_steps=500_000)
    while steps < total_steps:
        loss, mean_return = play_episodes(actor, games, job.max_steps, options)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        steps += options.num_games * job.max_steps
        job.report(steps, mean_return=mean_return)  # The job adds trust and cooperation.
        if job.checkpoint_due():
            state = {"actor": actor.state_dict(), "optimizer": optimizer.state_dict(), "rng": torch.get_rng_state()}
            job.checkpoint(policy, state | {"steps": steps})
    return policy

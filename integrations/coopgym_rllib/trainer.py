"""`coopgym train ID --with rllib`: RLlib's PPO and DQN, with defaults that suit these games."""

import math
from typing import Annotated, Any

import numpy as np
import pydantic

import coopetition_gym as cg
from coopgym_core import Count, Keywords, Observation, Policy, Positive, Share, keyword
from coopgym_rllib import policies
from coopgym_rllib.config_file import train_from_sections
from coopgym_rllib.experiment import learn
from coopgym_rllib.lifecycle import STEPS

AGENT_STEPS = 300_000
"""The default length of training, over all games and learners."""
CENTRING_RATE = 0.05
"""Each game has a baseline of its own, which sees few rounds, so it must follow the rewards quickly."""


class Options(Keywords):
    address: str | None = keyword("A Ray cluster to join. By default a private one is started.", None)
    observation: Observation = keyword("The view that agents act on.", "local")
    history: Count = keyword("How many of its last observations an agent sees.", 1)
    share_parameters: bool = keyword("Whether all agents use one policy.", False)
    bootstrap: bool = keyword("Whether to value the game as going on after its last round.", False)
    centre_rewards: bool = keyword("Whether to subtract a running mean from each reward.", True)
    stagger: bool = keyword("Whether the games start at different rounds of their episodes.", True)
    discount: Share = keyword("The discount of later rewards.", 0.9)
    num_env_runners: pydantic.NonNegativeInt = keyword("The remote workers that play. With 0, this process does.", 0)
    num_games: Count = keyword("The games that each runner plays at once.", 20)
    learning_rate: Positive = keyword("Adam's first step size. It falls evenly to a tenth.", 2e-3)
    hidden: Count = keyword("The width of both hidden layers.", 64)

    def rllib_settings(self, learners: list[str], steps: int) -> dict[str, Any]:
        """These options under RLlib's names."""
        env_config = {name: getattr(self, name) for name in ("observation", "history", "bootstrap", "stagger")}
        return {
            "env_config": env_config | {"centre_rewards": {"rate": CENTRING_RATE} if self.centre_rewards else None},
            "multiagent": policies.shared() if self.share_parameters else policies.per_agent(learners),
            "gamma": self.discount,
            "lr": [[0, self.learning_rate], [max(steps, 1), self.learning_rate / 10]],
            "num_env_runners": self.num_env_runners,
            "num_envs_per_env_runner": self.num_games,
            "model_config": {"fcnet_hiddens": [self.hidden, self.hidden]},
        }


class PPOOptions(Options):
    gae_lambda: Share = keyword("λ of generalised advantage estimation.", 0.95)
    hidden: Count = keyword("The width of both hidden layers.", 32)
    batch_size: Count = keyword("The rounds played between updates, over all games.", 500)
    minibatch_size: Count = keyword("The rounds in each gradient step.", 250)
    epochs: Count = keyword("The passes over each batch.", 4)
    initial_noise: Positive = keyword("The first standard deviation of exploration, on actions in [-1, 1].", 0.15)
    final_noise: Positive = keyword("The last, unless the run is shorter than the default.", 0.012)

    def rllib_settings(self, learners: list[str], steps: int) -> dict[str, Any]:
        settings = super().rllib_settings(learners, steps)
        return settings | {
            "model_config": settings["model_config"] | {"free_log_std": True},
            "lambda": self.gae_lambda,
            "train_batch_size_per_learner": self.batch_size,
            "minibatch_size": self.minibatch_size,
            "num_epochs": self.epochs,
            "use_kl_loss": False,
            "vf_clip_param": 1e6,  # At RLlib's 10, a critic that is far off gets no gradient.
        }


class DQNOptions(Options):
    discrete: Annotated[int, pydantic.Field(ge=2)] = keyword("The evenly spaced levels of investment.", 11)
    batch_size: Count = keyword("The rounds drawn from the replay buffer for each update.", 64)

    def rllib_settings(self, learners: list[str], steps: int) -> dict[str, Any]:
        settings = super().rllib_settings(learners, steps)
        return settings | {
            "env_config": settings["env_config"] | {"discrete": self.discrete},
            "train_batch_size_per_learner": self.batch_size,
            "rollout_fragment_length": 2,
            "replay_buffer_config": {"type": "MultiAgentEpisodeReplayBuffer", "capacity": 50_000},
        }


def train(job: cg.Job) -> Policy:
    """Train `ippo` or `idqn`. A run that began from a config file is named after RLlib's algorithm instead."""
    if job.algo not in ("ippo", "idqn"):
        return train_from_sections(job)
    options = job.configure(PPOOptions) if job.algo == "ippo" else job.configure(DQNOptions)
    learners = [f"agent_{seat}" for seat in job.agents]
    default_steps = AGENT_STEPS // len(learners)
    steps = default_steps if job.steps is None else job.steps
    settings, stop = options.rllib_settings(learners, steps), {STEPS: steps}
    if isinstance(options, DQNOptions):
        return learn(job, "DQN", settings, stop, options.address)

    def anneal(algorithm: Any, played: float) -> None:
        """Trust collapses just below the best investment, so exploration noise must fall for agents to get near it.

        An update moves an action by only a part of the noise. A short run would stall if its noise fell any faster.
        """
        progress = played / max(steps, default_steps)
        _set_std(algorithm, options.initial_noise * (options.final_noise / options.initial_noise) ** progress)

    return learn(job, "PPO", settings, stop, options.address, before_iteration=anneal)


def _set_std(algorithm: Any, std: float) -> None:
    """RLlib has no schedule for the standard deviation of actions, so this overwrites the weight that holds it."""
    weights = algorithm.learner_group.get_weights()
    for module in weights.values():
        module["pi.log_std"] = np.full_like(module["pi.log_std"], math.log(std))
    algorithm.learner_group.set_weights(weights)
    algorithm.env_runner_group.foreach_env_runner(lambda runner: runner.set_state({"rl_module": weights}))

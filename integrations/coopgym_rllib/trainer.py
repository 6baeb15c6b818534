"""`coopgym train ID --with rllib`: RLlib's PPO and DQN, with defaults that suit these games."""

from typing import Annotated, Any, Literal

import pydantic

import coopetition_gym as cg
from coopgym_core import Count, Keywords, Positive, Share, keyword
from coopgym_rllib import policies
from coopgym_rllib.configs import algorithm_config
from coopgym_rllib.experiment import STEPS, cluster_for, learn

AGENT_STEPS = 160_000  # The default length of training, over all games and agents.


class Options(Keywords):
    address: str | None = keyword("A Ray cluster to join. By default a private one is started.", None)
    observation: Literal["local", "full", "minimal"] = keyword("The view that agents act on.", "local")
    share_parameters: bool = keyword("Whether all agents use one policy.", False)
    bootstrap: bool = keyword("Whether to value the game as going on after its last round.", False)
    discount: Share = keyword("The discount of later rewards.", 0.9)
    num_env_runners: pydantic.NonNegativeInt = keyword("The remote workers that play. With 0, this process does.", 0)
    num_games: Count = keyword("The games that each runner plays at once.", 20)
    learning_rate: Positive = keyword("Adam's first step size. It falls evenly to a tenth.", 2e-3)
    hidden: Count = keyword("The width of both hidden layers.", 64)

    def env_config(self) -> dict[str, Any]:
        return {"observation": self.observation, "bootstrap": self.bootstrap}


class PPOOptions(Options):
    gae_lambda: Share = keyword("λ of generalised advantage estimation.", 0.5)
    batch_size: Count = keyword("The rounds played between updates, over all games.", 1000)
    minibatch_size: Count = keyword("The rounds in each gradient step.", 250)
    epochs: Count = keyword("The passes over each batch.", 6)

    def settings(self) -> dict[str, Any]:
        return {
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

    def env_config(self) -> dict[str, Any]:
        return super().env_config() | {"discrete": self.discrete}

    def settings(self) -> dict[str, Any]:
        return {
            "train_batch_size_per_learner": self.batch_size,
            "rollout_fragment_length": 2,
            "replay_buffer_config": {"type": "MultiAgentEpisodeReplayBuffer", "capacity": 50_000},
        }


def train(job: cg.Job) -> cg.Networks:
    options = job.configure(PPOOptions) if job.algo == "ippo" else job.configure(DQNOptions)
    partners = {f"agent_{seat}": pool for seat, pool in job.partners.items()}
    learners = [f"agent_{seat}" for seat in job.agents]
    steps = AGENT_STEPS // len(learners) if job.steps is None else job.steps
    settings = {
        "env_config": {**job.params, **options.env_config(), "partners": partners or None},
        "multiagent": policies.shared() if options.share_parameters else policies.per_agent(learners),
        "seed": job.seed,
        "gamma": options.discount,
        "lr": [[0, options.learning_rate], [max(steps, 1), options.learning_rate / 10]],
        "num_env_runners": options.num_env_runners,
        "num_envs_per_env_runner": options.num_games,
        "model_config": {"fcnet_hiddens": [options.hidden] * 2, "vf_share_layers": False},
        **options,
    }
    config = algorithm_config("PPO" if job.algo == "ippo" else "DQN", job.env_id, settings)
    with cluster_for([config], options.address):
        return learn(job, config, {STEPS: steps})

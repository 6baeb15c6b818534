"""The options that the trainers built on a framework's PPO share."""

from typing import Any

from coopgym_core import Count, Keywords, Observation, Positive, Share, keyword


class PPOOptions(Keywords):
    device: str = keyword("The torch device.", "cpu")
    observation: Observation = keyword("The view that agents act on.", "local")
    history: Count = keyword("How many of their last observations agents see.", 1)
    bootstrap: bool = keyword("Whether to value the game as going on after its last round.", False)
    discount: Share = keyword("The discount of later rewards.", 0.97)
    gae_lambda: Share = keyword("λ of generalised advantage estimation.", 0.8)
    num_games: Count | None = keyword("The games played at once. By default, 1,024 agents' worth.", None)
    rollout_steps: Count = keyword("The rounds that each game plays between updates.", 16)
    epochs: Count = keyword("The passes over each rollout.", 2)
    minibatches: Count = keyword("The updates in each pass.", 4)
    learning_rate: Positive = keyword("Adam's first step size. It falls evenly to 0.", 1e-3)
    clip: Positive = keyword("How far an update may move an action's probability ratio from 1.", 0.2)
    max_grad_norm: Positive = keyword("The largest norm of a gradient.", 0.5)
    hidden: Count = keyword("The width of both hidden layers.", 64)
    initial_noise: Positive = keyword("The first deviation of exploration, on actions in [-1, 1].", 0.3)
    final_noise: Positive = keyword("The last. It falls geometrically.", 0.01)

    def games_for(self, learners: int) -> int:
        return self.num_games or max(32, 1024 // learners)

    def adapter_options(self, learners: int) -> dict[str, Any]:
        """The options of the environment to train on."""
        return {
            "num_games": self.games_for(learners),
            "observation": self.observation,
            "history": self.history,
            "bootstrap": self.bootstrap,
            "stagger": True,
            "centre_rewards": {"discount": self.discount, "bootstrap": self.bootstrap},
        }

    def noise_at(self, progress: float) -> float:
        """Trust collapses just below the best investment, so exploration noise is annealed."""
        return float(self.initial_noise * (self.final_noise / self.initial_noise) ** progress)

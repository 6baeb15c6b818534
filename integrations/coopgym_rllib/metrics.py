"""Puts trust, cooperation and true returns into RLlib's metrics."""

import math
from typing import Any

from ray.rllib.callbacks.callbacks import RLlibCallback

KEY = "coopetition"
TOTALS = "coopetition_totals"


class CoopetitionMetrics(RLlibCallback):  # type: ignore[misc]
    """Reports the means over the episodes that ended in an iteration, under `result["env_runners"]["coopetition"]`.

    RLlib would average the means of its samples, however many episodes each had. The runners therefore log sums,
    which are divided when the iteration ends.

    Example:
        >>> from ray.rllib.algorithms.ppo import PPOConfig
        >>> config = PPOConfig().callbacks(CoopetitionMetrics)
    """

    def on_sample_end(self, *, samples: list[Any], metrics_logger: Any, **context: Any) -> None:
        """This logs once for each sample, as logging an episode costs more than playing a short one."""
        finished = (next(iter(episode.agent_episodes.values())) for episode in samples if episode.is_done)
        last_infos = (episode.get_infos(-1) for episode in finished)
        if summaries := [info["episode_summary"] for info in last_infos if "episode_summary" in info]:
            metrics_logger.log_dict(_sum(summaries) | {"episodes": len(summaries)}, key=TOTALS, reduce="sum")

    def on_train_result(self, *, result: dict[str, Any], **context: Any) -> None:
        _replace_totals(result)

    def on_evaluate_end(self, *, evaluation_metrics: dict[str, Any], **context: Any) -> None:
        _replace_totals(evaluation_metrics)


def _replace_totals(result: dict[str, Any]) -> None:
    if totals := result.get("env_runners", {}).pop(TOTALS, None):
        episodes = totals.pop("episodes")
        episodes = int(episodes) if episodes > 0 else 0  # RLlib's sum of nothing may be NaN.
        result["env_runners"][KEY] = _divide(totals, episodes) | {"episodes": episodes}


def _sum(values: list[Any]) -> Any:
    if isinstance(values[0], dict):
        return {key: _sum([each[key] for each in values]) for key in values[0]}
    return sum(values)


def _divide(total: Any, episodes: int) -> Any:
    if isinstance(total, dict):
        return {key: _divide(value, episodes) for key, value in total.items()}
    return float(total) / episodes if episodes else math.nan

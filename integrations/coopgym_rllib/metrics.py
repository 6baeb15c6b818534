"""Puts trust, cooperation and true returns into RLlib's metrics."""

from statistics import fmean
from typing import Any

from ray.rllib.callbacks.callbacks import RLlibCallback

KEY = "coopetition"


class CoopetitionMetrics(RLlibCallback):  # type: ignore[misc]
    """Logs under `result["env_runners"]["coopetition"]` the means over the episodes that ended in an iteration."""

    def on_sample_end(self, *, samples: list[Any], metrics_logger: Any, **context: Any) -> None:
        """Once for each sample, as logging an episode costs more than playing a short one."""
        finished = (next(iter(episode.agent_episodes.values())) for episode in samples if episode.is_done)
        if summaries := [episode.infos.data[-1]["episode_summary"] for episode in finished]:
            metrics_logger.log_dict(_mean(summaries), key=KEY, reduce="mean")


def _mean(values: list[Any]) -> Any:
    if isinstance(values[0], dict):
        return {key: _mean([each[key] for each in values]) for key in values[0]}
    return fmean(values)

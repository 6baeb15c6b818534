"""Puts trust, cooperation and true returns into RLlib's metrics."""

from typing import Any

from ray.rllib.callbacks.callbacks import RLlibCallback

KEY = "coopetition"


class CoopetitionMetrics(RLlibCallback):  # type: ignore[misc]
    """Logs under `result["env_runners"]["coopetition"]` the means over the episodes that ended in an iteration."""

    def on_episode_end(self, *, episode: Any, metrics_logger: Any, **context: Any) -> None:
        last_info = next(iter(episode.get_infos(-1).values()))
        metrics_logger.log_dict(last_info["episode_summary"], key=KEY, reduce="mean")

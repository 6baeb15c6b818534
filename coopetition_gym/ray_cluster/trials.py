"""Hands work to Ray Tune, and passes on what it sends back. Workers need no shared disk."""

import io
import logging
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from typing import Any

import ray
from ray import tune
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from coopetition_gym.ray_cluster import variables

Send = Callable[[Any], None]
Task = Callable[[Send], None]
QUIET_TUNE = {"TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1", "TUNE_DISABLE_SIGINT_HANDLER": "1"}


@dataclass(frozen=True)
class _Assignment:
    index: int
    task: "ray.ObjectRef"


def run_trials(
    tasks: Sequence[Task], resources: Sequence[Any], receive: Callable[[int, Any], None], retries: int = 0
) -> dict[int, str]:
    """Run each task as a trial. `receive` gets its index with each thing that it sends. Returns why trials failed."""
    # Tune would keep whatever is reported to it, and write it to disk again and again.
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    mailbox = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})

    def collect() -> None:
        for message in mailbox.get_nowait_batch(mailbox.size()):
            receive(*message)

    class Collector(tune.Callback):  # type: ignore[misc]
        def on_step_end(self, **_: Any) -> None:
            collect()

        def __reduce__(self) -> tuple[Any, ...]:
            return tune.Callback, ()  # Tune saves its callbacks for a restore, which a temporary folder never gets.

    # Each task is an object of its own in Ray's store, so that a trial fetches no other.
    assignments = [_Assignment(index, ray.put(task)) for index, task in enumerate(tasks)]
    trainable = tune.with_parameters(_run_task, mailbox=mailbox)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        stack.callback(mailbox.shutdown)
        stack.enter_context(variables(**QUIET_TUNE))
        stack.enter_context(redirect_stdout(io.StringIO()))  # Tune prints its settings even when told to be silent.
        storage = stack.enter_context(tempfile.TemporaryDirectory())
        trials = tune.Tuner(
            tune.with_resources(trainable, lambda config: resources[config["assignment"].index]),
            param_space={"assignment": tune.grid_search(assignments)},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(
                storage_path=storage, verbose=0, failure_config=tune.FailureConfig(retries), callbacks=[Collector()]
            ),
        ).fit()
        collect()
        failed = (trial for trial in trials if trial.error and trial.config)
        return {trial.config["assignment"].index: str(trial.error).strip().splitlines()[-1] for trial in failed}


def _run_task(config: dict[str, _Assignment], mailbox: Any) -> None:
    assignment = config["assignment"]
    task = ray.get(assignment.task)
    task(lambda message: mailbox.put((assignment.index, message)))

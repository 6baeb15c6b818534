"""Hands runs to Ray Tune, and stores each as it ends. Workers need no shared disk."""

import logging
import tempfile
from typing import Any

import ray
from ray import tune
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from coopetition_gym.ray_cluster import variables
from coopetition_gym.runs.monitors import progress_bar
from coopetition_gym.studies.folder import SweepFolder
from coopetition_gym.studies.study import Cell
from coopetition_gym.studies.worker import Assignment
from coopgym_core import InputError

RETRIES_AFTER_A_LOST_WORKER = 3
QUIET_TUNE = {"TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1", "TUNE_DISABLE_SIGINT_HANDLER": "1"}


def run_on_tune(folder: SweepFolder, cells: list[Cell], cpus: int, progress: bool) -> None:
    if cpus > (most := max(node["Resources"].get("CPU", 0) for node in ray.nodes())) > 0:
        raise InputError(f"cpus_per_run is {cpus}, but the largest node has {most:g} CPUs.")
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    mailbox = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
    bar = progress_bar(progress)
    task = bar.add_task(folder.name, total=len(folder.cells), completed=len(folder.cells) - len(cells), status="")
    unfinished: list[str] = []

    def collect() -> None:
        while not mailbox.empty():
            index, status, files = mailbox.get()
            folder.store(cells[index], files)
            unfinished.extend([status] * (status != "finished"))
            bar.update(task, advance=1, status=f"{len(unfinished)} failed or diverged" if unfinished else "")

    class Collector(tune.Callback):  # type: ignore[misc]
        def on_trial_complete(self, **_: Any) -> None:
            collect()

        def __reduce__(self) -> tuple[Any, ...]:
            return tune.Callback, ()  # Tune pickles its settings, to resume by itself. The folder does that here.

    trainable = tune.with_parameters(_carry_out, assignments=list(map(Assignment.of, cells)), mailbox=mailbox)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as storage, variables(**QUIET_TUNE), bar:
        failures = tune.FailureConfig(max_failures=RETRIES_AFTER_A_LOST_WORKER)
        trials = tune.Tuner(
            tune.with_resources(trainable, {"cpu": cpus}),
            param_space={"index": tune.grid_search(list(range(len(cells))))},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(
                storage_path=storage, verbose=0, failure_config=failures, callbacks=[Collector()]
            ),
        ).fit()
        collect()
        for trial in trials:
            if trial.error and trial.config:
                cause = (
                    f"Its worker was lost {RETRIES_AFTER_A_LOST_WORKER + 1} times: {str(trial.error).splitlines()[-1]}"
                )
                folder.store_failure(cells[trial.config["index"]], cause)
    mailbox.shutdown()


def _carry_out(config: dict[str, int], assignments: list[Assignment], mailbox: Any) -> None:
    mailbox.put((config["index"], *assignments[config["index"]].carry_out()))

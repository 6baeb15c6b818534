"""Carries out a study's runs on a Ray cluster. Its nodes need no shared disk, as files travel with the tasks."""

import tempfile
from collections import Counter
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import ray
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy, PlacementGroupSchedulingStrategy

from coopetition_gym.files.storage import LOCK, Files, read_files, write_file
from coopetition_gym.ray_cluster import require_room
from coopetition_gym.studies.assignments import Assignment
from coopetition_gym.studies.local_workers import Workers
from coopetition_gym.training.folder import CHECKPOINT, WEIGHTS, locked, status_of

WRITTEN_LAST = ("policy.json", CHECKPOINT, "config.json", "outcome.json")
"""Each of these vouches for files before it, so that a kill in the middle of a copy leaves a sound folder."""


class RayWorkers(Workers):
    """Each run is a task, which sends its folder back at every checkpoint and at its end."""

    def __init__(self, cpus_per_run: int) -> None:
        require_room([{"CPU": cpus_per_run}], "A run of this study")
        self._cpus_per_run = cpus_per_run
        self._task = ray.remote(num_cpus=cpus_per_run, max_retries=0, max_calls=0)(_carry_out)
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self._mailbox = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
        self._running: dict[Future[None], Any] = {}

    def capacity(self) -> int:
        """Twice what fits, as it is the waiting tasks that tell a cluster to grow."""
        return 2 * max(1, int(ray.cluster_resources().get("CPU", 0)) // self._cpus_per_run)

    def submit(self, assignment: Assignment, run: Path) -> Future[None]:
        options, group = {}, None
        if bundles := assignment.cell.resources:  # The run's own processes then start in the other bundles.
            group = ray.util.placement_group(bundles)
            strategy = PlacementGroupSchedulingStrategy(group, 0, placement_group_capture_child_tasks=True)
            own = Counter(bundles[0])
            options = {"num_cpus": own["CPU"], "num_gpus": own["GPU"], "scheduling_strategy": strategy}
        task = self._task.options(**options).remote(assignment, str(run), read_run(run), self._mailbox)
        future: Future[None] = task.future()
        self._running[future] = task, group
        return future

    def collect(self) -> None:
        """Store the checkpoints and the results that have come in, and free what finished runs had reserved."""
        for future in [future for future in self._running if future.done()]:
            self._release(future)
        for run, files in self._mailbox.get_nowait_batch(self._mailbox.size()):
            write_run(Path(run), files)

    def close(self) -> None:
        for future in list(self._running):
            self._release(future)
        self.collect()
        self._mailbox.shutdown()

    def _release(self, future: Future[None]) -> None:
        task, group = self._running.pop(future)
        if not future.done():
            ray.cancel(task, force=True)
        if group:
            ray.util.remove_placement_group(group)


def _carry_out(assignment: Assignment, destination: str, files: Files, mailbox: Any) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, assignment.cell.name)

        def send() -> None:
            mailbox.put((destination, read_run(run)))

        write_run(run, files)
        assignment.carry_out(run, on_checkpoint=send)
        send()


def read_run(run: Path) -> Files:
    """The folder's files, or none if it does not exist."""
    return {name: content for name, content in read_files(run).items() if name != LOCK}


def write_run(run: Path, files: Files) -> None:
    """Bring the folder up to date with what `read_run` gave elsewhere."""
    run.mkdir(parents=True, exist_ok=True)
    with locked(run):
        for name in sorted(files, key=lambda name: WRITTEN_LAST.index(name) if name in WRITTEN_LAST else -1):
            (run / name).parent.mkdir(parents=True, exist_ok=True)
            write_file(run / name, files[name])
        if "outcome.json" not in files:
            (run / "outcome.json").unlink(missing_ok=True)  # A run that had failed is under way again.
        if status_of(run) == "finished":
            for name in (CHECKPOINT, WEIGHTS):
                (run / name).unlink(missing_ok=True)

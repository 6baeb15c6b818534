"""Follows a job as it reports: a progress bar, and TensorBoard logs. Neither can end a run by failing."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn
from tensorboardX import SummaryWriter
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.proto.summary_pb2 import Summary

from coopetition_gym.training.job import Job, Row
from coopetition_gym.training.trainers import label_of


def progress_bar(shown: bool) -> Progress:
    """Its tasks have a field `status`. It goes to standard error."""
    label, status = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[status]}"))
    columns = (label, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(elapsed_when_finished=True), status)
    return Progress(*columns, console=Console(stderr=True), disable=not shown, refresh_per_second=4)


def show_row(bar: Progress, task: TaskID, row: Row) -> None:
    bar.update(task, completed=row["steps"])
    if "mean_return" in row:
        bar.update(task, status=f"return {row['mean_return']:,.0f}")


class TensorBoardLog:
    """Writes each row as it comes. `SummaryWriter` would write on a thread, where a failure could not be caught."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.has_failed = folder, False
        self._writer: EventsWriter | None = None

    def write(self, row: Row) -> None:
        if self.has_failed:
            return
        when = {"wall_time": time.time(), "step": int(row["steps"])}
        values = [Summary.Value(tag=name, simple_value=value) for name, value in row.items() if name != "steps"]
        try:
            if self._writer is None:
                self.folder.mkdir(exist_ok=True)
                if "wandb" in sys.modules:  # It follows only a folder in which it has seen this writer opened.
                    SummaryWriter(self.folder).close()
                earlier_files = len(list(self.folder.iterdir()))
                self._writer = EventsWriter(str(self.folder / "events"), f".{earlier_files}")
                # This tells TensorBoard to forget what an interrupted run logged after its last checkpoint.
                self._writer.write_event(Event(**when, session_log=SessionLog(status=SessionLog.START)))
            self._writer.write_event(Event(**when, summary=Summary(value=values)))
            self._writer.flush()
        except OSError as error:
            self.has_failed = True
            warnings.warn(f"Training goes on without its log in {self.folder}: {error.strerror}.", stacklevel=1)

    def close(self) -> None:
        if self._writer is not None:
            with suppress(OSError):
                self._writer.close()


@contextmanager
def monitored(job: Job, progress: bool) -> Iterator[Callable[[str], None]]:
    """Yields a function that shows what is being done after training."""
    log, bar = TensorBoardLog(job.folder / "tensorboard"), progress_bar(progress)
    task = bar.add_task(f"{job.env_id} {label_of(job.run.config.trainer, job.algo)}", total=None, status="")

    def follow(row: Row) -> None:
        log.write(row)
        bar.update(task, total=job.steps)
        show_row(bar, task, row)

    job.listeners.append(follow)
    try:
        with bar:
            yield lambda doing: bar.update(task, status=doing)
            bar.update(task, status="")
    finally:
        log.close()

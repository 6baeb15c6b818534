"""Follows a job as it reports: a progress bar, and TensorBoard logs."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar

from coopetition_gym.training.job import Job, Row


def progress_bar(shown: bool) -> Progress:
    """Its tasks have a field `status`. It goes to standard error."""
    label, status = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[status]}"))
    columns = (label, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(elapsed_when_finished=True), status)
    return Progress(*columns, console=Console(stderr=True), disable=not shown, refresh_per_second=4)


def show_row(bar: Progress, task: TaskID, row: Row) -> None:
    bar.update(task, completed=row["steps"])
    if "mean_return" in row:
        bar.update(task, status=f"return {row['mean_return']:,.0f}")


@contextmanager
def monitored(job: Job, progress: bool) -> Iterator[None]:
    (job.folder / "tensorboard").mkdir()
    # SummaryWriter writes on a thread, from which a full disk could not be reported.
    with closing(EventsWriter(str(job.folder / "tensorboard" / "events"))) as log, progress_bar(progress) as bar:
        task = bar.add_task(f"{job.env_id} {job.algo}", total=None, status="")

        def follow(row: Row) -> None:
            for name in row.keys() - {"steps"}:
                log.write_event(Event(wall_time=time.time(), step=int(row["steps"]), summary=scalar(name, row[name])))
            log.flush()
            bar.update(task, total=job.steps)
            show_row(bar, task, row)

        job.listeners.append(follow)
        yield

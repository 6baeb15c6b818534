"""Takes a job through training and scoring, and leaves its folder in a state to resume if either fails."""

import errno
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from coopetition_gym.analysis.progress import Progress, showing
from coopetition_gym.files.paths import each_text, without_home
from coopetition_gym.files.storage import write_json
from coopetition_gym.policies.export import DivergedError
from coopetition_gym.results import TrainingResult
from coopetition_gym.training.folder import CHECKPOINT, FINISHED, LOCK, WEIGHTS
from coopetition_gym.training.job import Job
from coopetition_gym.training.results import draw, score
from coopetition_gym.training.signals import forgiving_output, handling_stop_signals
from coopgym_core import InputError
from coopgym_core.errors import needs_extra

DISK_ERRORS = (errno.EFBIG, errno.ENOSPC, errno.EDQUOT)
OUT_OF_MEMORY = re.compile("can't allocate memory|not enough memory|out of memory|size calculation overflowed")
"""How torch words it. It raises a plain `RuntimeError`."""


def carry_out(job: Job, learn: Callable[[Job], Any], progress: Progress, brief: bool) -> TrainingResult:
    """Train and score. Returns the run's `result.json`, with its path under "folder"."""
    with needs_extra("viz", "Training"):
        from coopetition_gym.training.monitors import monitored

    run = job.run
    run.config.cause = None
    with forgiving_output(), handling_stop_signals(job.stop.handle):
        with _keeping_work(job), showing(progress) as status, monitored(job, status):
            if run.config.trained:
                job.curve = run.read_curve()
            else:
                _train(job, learn)
            job.stop.can_wait = False
            job.stop.raise_if_pending()
            result = score(job, brief, status)
            stored = {key: value for key, value in result.items() if key != "folder"}
            write_json(job.folder / "result.json", each_text(stored, without_home))
            run.config.status, run.config.trained = FINISHED, False
            run.write_config()
        for name in (CHECKPOINT, LOCK):
            with suppress(OSError):
                (job.folder / name).unlink()
        if not brief:
            draw(job, result)
    return result


def _train(job: Job, learn: Callable[[Job], Any]) -> None:
    """Once the final policy is saved the run counts as trained, so that resuming it would only score it."""
    given_options = ", ".join(f"{name}={value}" for name, value in job.options.items())
    try:
        learned = learn(job)
    except Exception as error:
        job.stop.raise_if_pending()  # Ctrl-C also reaches a framework's own processes, whose loss then raises an error.
        if isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and OUT_OF_MEMORY.search(str(error))):
            with_options = f" with the options {given_options}" if given_options else ""
            raise InputError(
                f"Training{with_options} needs more memory than there is. Use smaller networks or fewer games."
            ) from error
        raise
    job.stop.can_wait = True
    job.save(learned)
    job.run.config.trained = True
    job.run.write_config()


@contextmanager
def _keeping_work(job: Job) -> Iterator[None]:
    """On any failure, save the curve and the cause, and tell the user how to go on."""
    try:
        yield
    except BaseException as error:
        job.stop.can_wait = True  # A second SIGTERM or SIGHUP must not cut this short.
        with suppress(OSError):  # The disk may be the cause.
            if job.curve and job.has_reported:
                job.run.write_curve(job.curve)
                job.run.config.cause = _cause(error)
                job.run.write_config()
        if isinstance(error, OSError) and error.errno in DISK_ERRORS and error.filename is None:
            error.filename = str(job.folder)  # A framework failed to write its own checkpoint.
        if job.run.holds_work():
            error.add_note(_advice(job, error))
        raise


def _cause(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return "interrupted"
    return "diverged" if isinstance(error, DivergedError) else "failed"


def _advice(job: Job, error: BaseException) -> str:
    command = f"coopgym train --resume {job.folder}"
    if (job.folder / WEIGHTS).exists():
        weights = (
            f"The weights are kept in {job.folder / WEIGHTS}, and cg.load_weights({str(job.folder)!r}) reads them."
        )
        return f"{weights} `{command}` goes on from the last checkpoint." if job.run.checkpoint.exists() else weights
    if not (job.folder / "policy.json").exists():
        return f"{job.folder} has the curve so far. There was no checkpoint, so `{command}` starts again."
    if isinstance(error, DivergedError):
        return f"{job.folder} has the last good policy, and `{command} --option KEY=VALUE` goes on with other options."
    return f"{job.folder} has the last good policy, and `{command}` goes on from there."

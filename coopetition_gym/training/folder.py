"""A run's folder. It is written in place, by one process at a time, and `config.json` says whether it has finished."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final

import filelock

from coopetition_gym.files.run_config import RunConfig
from coopetition_gym.files.storage import StoredFile
from coopgym_core import InputError

LOCK, CHECKPOINT, WEIGHTS = ".lock", "checkpoint.npz", "weights.npz"
LONGEST_WAIT = 120
"""The seconds to wait for a process that is ending to leave a folder."""
FINISHED: Final = "finished"
UNFINISHED: Final = "unfinished"


class LearningCurve(StoredFile):
    file_name = "learning_curve.json"

    rows: list[dict[str, int | float]]


class RunFolder:
    """The folder, with what its `config.json` holds or is to hold."""

    config: RunConfig

    def __init__(self, path: Path) -> None:
        self.path, self.checkpoint = path, path / CHECKPOINT

    def write_config(self) -> None:
        self.config.write(self.path)

    def write_curve(self, rows: list[dict[str, float]]) -> None:
        LearningCurve(rows=rows).write(self.path)

    def read_curve(self) -> list[dict[str, float]]:
        return LearningCurve.read(self.path).rows

    def holds_work(self) -> bool:
        return any((self.path / name).exists() for name in (LearningCurve.file_name, "policy.json", WEIGHTS))


def status_of(run: Path) -> str | None:
    """None if this is no run."""
    return RunConfig.read(run).status if RunConfig.exists_in(run) else None


def is_unfinished(run: Path) -> bool:
    return status_of(run) == UNFINISHED


def wait_until_free(folder: Path, patience: float = LONGEST_WAIT) -> None:
    if (folder / LOCK).exists():
        with locked(folder, patience):
            pass


@contextmanager
def locked(folder: Path, patience: float = 0) -> Iterator[None]:
    """Be the only process that writes to a folder. The system releases the lock however the process ends."""
    lock = filelock.FileLock(folder / LOCK, timeout=patience)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"Another process is writing to {folder}. Wait for it to end, or stop it.") from None
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOTSUP):
            raise
        raise InputError(
            f"The file system of {folder} cannot lock files, so two processes could overwrite each other's work there. "
            "Use a folder on another disk, such as a local one, and move it when it is done."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def new_run(path: Path) -> Iterator[RunFolder]:
    """Take a new or empty folder. If the block fails before there is anything to keep, no trace is left."""
    wait_until_free(path, patience=0)
    _refuse_taken(path)
    existed = path.exists()
    path.mkdir(parents=True, exist_ok=True)
    with locked(path):
        _refuse_taken(path)  # Another process may have come and gone since the first look.
        run = RunFolder(path)
        try:
            yield run
        except BaseException:
            if not run.holds_work():
                _empty(path)
                if not existed:
                    with suppress(OSError):
                        path.rmdir()
            raise


@contextmanager
def unfinished_run(path: Path) -> Iterator[RunFolder]:
    """Take the folder of a run that is to be resumed."""
    _refuse_finished(path)
    with locked(path):
        _refuse_finished(path)
        for leftover in path.glob(".*.partial"):  # A process was killed while it wrote this.
            leftover.unlink()
        run = RunFolder(path)
        run.config = RunConfig.read(path)
        yield run


def _refuse_taken(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(entry.name != LOCK for entry in path.iterdir())):
        advice = "Choose another name."
        with suppress(InputError):
            if is_unfinished(path):
                advice = f"It holds an unfinished run, which `coopgym train --resume {path}` continues."
        raise InputError(f"{path} already exists, and nothing is ever overwritten. {advice}")


def _refuse_finished(path: Path) -> None:
    if RunConfig.read(path).status == FINISHED:
        raise InputError(f"The run {path} has finished, so there is nothing to resume.")


def _empty(folder: Path) -> None:
    """Remove what a run writes before it has learned anything. A file from anyone else stays."""
    for name in ("tensorboard", "partners"):
        shutil.rmtree(folder / name, ignore_errors=True)
    for name in ("config.json", LOCK):
        with suppress(OSError):
            (folder / name).unlink()

"""A run's folder. It is written in place, by one process at a time, and `config.json` says whether it has finished."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import filelock

from coopetition_gym.files.run_config import RunConfig
from coopetition_gym.files.storage import LOCK, StoredFile, refuse_existing
from coopgym_core import InputError

CHECKPOINT, WEIGHTS = "checkpoint.npz", "weights.npz"
LOCK_PATIENCE = 120
"""The seconds to wait for a process that is ending to leave a folder."""


class LearningCurve(StoredFile):
    file_name = "learning_curve.json"

    rows: list[dict[str, int | float]]


class ResultFile(StoredFile):
    """A `TrainingResult` without its "folder". Only the entries that every reader needs are checked."""

    file_name = "result.json"

    mean_return: list[float]
    learners: list[int]
    references: dict[str, Any]

    @classmethod
    def upgrade(cls, content: dict[str, Any], version: int, folder: Path) -> dict[str, Any]:
        """Format 2 had no figures by run."""
        by_run = {f"{key}_by_run": [content[key]] for key in ("efficiency", "noisy_efficiency") if key in content}
        return by_run | content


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


def status_of(run: Path) -> Literal["finished", "unfinished"] | None:
    """None if this is no run."""
    return RunConfig.read(run).status if RunConfig.exists_in(run) else None


def wait_until_free(folder: Path, patience: float = LOCK_PATIENCE) -> None:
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
    advice = "Choose another name."
    with suppress(InputError):
        if status_of(path) == "unfinished":
            advice = f"It holds an unfinished run, which `coopgym train --resume {path}` continues."
    refuse_existing(path, advice)


def _refuse_finished(path: Path) -> None:
    if RunConfig.read(path).status == "finished":
        raise InputError(f"The run {path} has finished, so there is nothing to resume.")


def _empty(folder: Path) -> None:
    """Remove what a run writes before it has learned anything. A file from anyone else stays."""
    for name in ("tensorboard", "partners"):
        shutil.rmtree(folder / name, ignore_errors=True)
    for name in ("config.json", LOCK):
        with suppress(OSError):
            (folder / name).unlink()

"""Copies a run's folder between the nodes of a cluster, which share no disk."""

from pathlib import Path

from coopetition_gym.files.storage import Files, read_files, write_file
from coopetition_gym.training.folder import CHECKPOINT, FINISHED, LOCK, WEIGHTS, locked, status_of

WRITTEN_LAST = ("policy.json", CHECKPOINT, "config.json", "outcome.json")
"""Each of these vouches for files before it, so that a kill in the middle of a copy leaves a sound folder."""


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
        if status_of(run) == FINISHED:
            for name in (CHECKPOINT, WEIGHTS):
                (run / name).unlink(missing_ok=True)

"""`coopgym train --config FILE`: one run in this process, or a grid of runs under Tune."""

import json
import re
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import coopetition_gym as cg
from coopetition_gym.analysis.progress import showing
from coopetition_gym.files.run_config import RunConfig
from coopetition_gym.files.storage import Files, StrPath, read_json, refuse_existing, unused_path
from coopetition_gym.ray_cluster.trials import Send, run_trials
from coopetition_gym.training.folder import LOCK, is_unfinished, locked
from coopetition_gym.training.signals import forgiving_output
from coopetition_gym.training.transfer import read_run, write_run
from coopgym_core import CoopgymError, InputError
from coopgym_rllib.config_file import SECTIONS, Trial, read_trials
from coopgym_rllib.resources import cluster_for_trials, request


def run_config(
    path: StrPath,
    out: StrPath | None = None,
    steps: int | None = None,
    seed: int | None = None,
    address: str | None = None,
    progress: bool = False,
    resume: bool = False,
) -> list[dict[str, Any]]:
    """Run a config file, and return the result of each run. A grid's run folders lie side by side in `out`.

    With `resume`, `out` holds what the same file and flags have left unfinished, and only the rest is trained.
    """
    trials = read_trials(Path(path), steps, seed)
    folder = unused_path(Path("runs"), Path(path).stem) if out is None else Path(out)
    if trials[0].choices:
        return _run_grid(trials, folder, address, progress, resume, f"coopgym train --config {path} --resume {folder}")
    if not resume:
        return [trials[0].train(folder, address, progress=progress)]
    _require_same(trials[0], folder)
    return [cg.resume(folder, options={"address": address} if address else None, progress=progress)]


def _run_grid(
    trials: list[Trial], out: Path, address: str | None, progress: bool, resume: bool, command: str
) -> list[dict[str, Any]]:
    by_folder = {out / _folder_name(number, trial): trial for number, trial in enumerate(trials)}
    if not resume:
        refuse_existing(out)
    elif not any(map(_has_begun, by_folder)):
        raise InputError(f"{out} holds no run of this grid, so there is nothing to resume.")
    for folder in filter(_has_begun, by_folder):
        _require_same(by_folder[folder], folder)

    to_do = {folder: trial for folder, trial in by_folder.items() if not _has_begun(folder) or is_unfinished(folder)}
    try:
        if to_do:
            with forgiving_output(), cluster_for_trials([trial.config for trial in to_do.values()], address):
                _run_side_by_side(to_do, out, progress)
    except (KeyboardInterrupt, CoopgymError) as error:
        if any(map(_has_begun, by_folder)):
            error.add_note(f"{out} has the runs so far, and `{command}` goes on, given the same flags.")
        raise
    return [_result(folder) for folder in by_folder]


def _run_side_by_side(trials: dict[Path, Trial], out: Path, progress: bool) -> None:
    folders = list(trials)
    failures: dict[int, str] = {}

    def receive(number: int, message: Files | str) -> None:
        if isinstance(message, str):
            failures[number] = message
            return
        write_run(folders[number], message)
        for row in json.loads(message["learning_curve.json"])["rows"][-1:]:
            status(f"{folders[number].name}, {row['steps']:,} steps")

    out.mkdir(parents=True, exist_ok=True)
    with locked(out), showing(progress) as status:
        try:
            tasks = [partial(_run_trial, trial, read_run(folder)) for folder, trial in trials.items()]
            lost = run_trials(tasks, [request(trial.config) for trial in trials.values()], receive)
        finally:
            (out / LOCK).unlink(missing_ok=True)
    if causes := [f"The trial {folders[k].name} failed: {cause}" for k, cause in sorted((lost | failures).items())]:
        raise CoopgymError("\n".join(causes))


def _run_trial(trial: Trial, earlier: Files, send: Send) -> None:
    """Train on a worker, which shares no disk. It sends its folder at each checkpoint, and the cause if it fails."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        try:
            if "config.json" in earlier:
                write_run(folder, earlier)
                cg.resume(folder, on_checkpoint=lambda: send(read_run(folder)))
            else:
                trial.train(folder, on_checkpoint=lambda: send(read_run(folder)))
        except CoopgymError as error:
            send(str(error))
        finally:
            if (folder / "learning_curve.json").exists():
                send(read_run(folder))


def _has_begun(folder: Path) -> bool:
    return (folder / "config.json").exists()


def _require_same(trial: Trial, folder: Path) -> None:
    recorded = RunConfig.read(folder).options
    wanted = json.loads(json.dumps(trial.sections))
    if changed := [section for section in SECTIONS if recorded.get(section) != wanted[section]]:
        raise InputError(
            f"The run {folder} began with another {' and '.join(changed)}. Resume it with the file, --steps and "
            "--seed that it began with."
        )


def _result(folder: Path) -> dict[str, Any]:
    result = read_json(folder / "result.json")
    del result["format_version"]
    return result | {"folder": str(folder)}


def _folder_name(number: int, trial: Trial) -> str:
    choices = ",".join(f"{name}={value}" for name, value in trial.choices.items())
    return re.sub(r"[^\w.,=-]+", "_", f"{number}-{choices}")[:100]

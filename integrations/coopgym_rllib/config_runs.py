"""`coopgym train --config FILE`: one run in this process, or a grid of runs under Tune."""

import re
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from coopetition_gym.files.storage import StrPath, read_files, refuse_existing, unused_path, write_files
from coopetition_gym.ray_cluster.trials import Send, run_trials
from coopetition_gym.training.monitors import progress_bar, show_row
from coopgym_core import CoopgymError
from coopgym_rllib.config_file import Trial, read_trials
from coopgym_rllib.experiment import STEPS, cluster_for, resources


def run_config(
    path: StrPath,
    out: StrPath | None = None,
    steps: int | None = None,
    seed: int | None = None,
    address: str | None = None,
    progress: bool = False,
) -> list[dict[str, Any]]:
    """The result of each run. A grid's run folders lie side by side in `out`."""
    trials = read_trials(Path(path), steps, seed)
    folder = unused_path(Path("runs"), Path(path).stem) if out is None else Path(out)
    refuse_existing(folder)
    with cluster_for([trial.config for trial in trials], address):
        return _run_grid(trials, folder, progress) if trials[0].choices else [trials[0].run(folder, progress)]


def _run_grid(trials: list[Trial], out: Path, progress: bool) -> list[dict[str, Any]]:
    folders = [out / _folder_name(number, trial) for number, trial in enumerate(trials)]
    bar, results = progress_bar(progress), {}
    bars = [bar.add_task(folders[k].name, total=trial.stop.get(STEPS), status="") for k, trial in enumerate(trials)]

    def receive(number: int, message: dict[str, Any]) -> None:
        if "files" in message:
            write_files(folders[number], message["files"])
            results[number] = message["result"] | {"folder": str(folders[number])}
        else:
            show_row(bar, bars[number], message)

    def saved() -> str:
        return f"Finished runs are in {out}." if results else "No run was saved."

    tasks = [partial(_run_trial, trial) for trial in trials]
    try:
        with bar:
            failures = run_trials(tasks, [resources(trial.config) for trial in trials], receive)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(saved())
        raise
    for number, cause in failures.items():
        raise CoopgymError(f"The trial {folders[number].name} failed: {cause} {saved()}")
    return [results[number] for number in range(len(trials))]


def _folder_name(number: int, trial: Trial) -> str:
    choices = ",".join(f"{name}={value}" for name, value in trial.choices.items())
    return re.sub(r"[^\w.,=-]+", "_", f"{number}-{choices}")[:100]


def _run_trial(trial: Trial, send: Send) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        result = trial.run(Path(scratch, "run"), progress=False, listener=send)
        send({"result": result, "files": read_files(Path(scratch, "run"))})

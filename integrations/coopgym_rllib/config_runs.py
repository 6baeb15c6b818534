"""`coopgym train --config FILE`: one run in this process, or a grid of runs under Tune."""

import io
import itertools
import re
import shutil
import tempfile
import zipfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ray import tune

from coopetition_gym.runs.job import Row
from coopetition_gym.runs.monitors import progress_bar
from coopetition_gym.runs.storage import StrPath, new_folder, read_json, refuse_existing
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
    folder = _unused_folder(Path(path).stem) if out is None else Path(out)
    refuse_existing(folder)
    with cluster_for([trial.config for trial in trials], address):
        return _run_grid(trials, folder, progress) if trials[0].choices else [trials[0].run(folder, progress)]


def _unused_folder(name: str) -> Path:
    candidates = (Path("runs", name + (f"-{copy}" if copy > 1 else "")) for copy in itertools.count(1))
    return next(path for path in candidates if not path.exists())


def _run_grid(trials: list[Trial], out: Path, progress: bool) -> list[dict[str, Any]]:
    folders = [out / _folder_name(number, trial) for number, trial in enumerate(trials)]
    trainable = tune.with_resources(
        tune.with_parameters(_run_trial, trials=trials), lambda config: resources(trials[config["number"]].config)
    )
    # Tune prints where its temporary files are, even when told to be silent.
    with tempfile.TemporaryDirectory() as storage, progress_bar(progress) as bar, redirect_stdout(io.StringIO()):
        collector = Collector(trials, folders, bar)
        grid = tune.Tuner(
            trainable,
            param_space={"number": tune.grid_search(list(range(len(trials))))},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(storage_path=storage, verbose=0, callbacks=[collector]),
        ).fit()
    saved = f"Finished runs are in {out}." if out.exists() else "No run was saved."
    for result in grid:
        if result.error:
            cause = str(result.error).strip().splitlines()[-1]
            raise CoopgymError(f"The trial {folders[result.config['number']].name} failed: {cause} {saved}")
    if not all(folder.exists() for folder in folders):  # Tune returns quietly after Ctrl-C.
        interrupt = KeyboardInterrupt()
        interrupt.add_note(saved)
        raise interrupt
    results = [read_json(folder / "result.json") | {"folder": str(folder)} for folder in folders]
    return [{key: value for key, value in result.items() if key != "format_version"} for result in results]


def _folder_name(number: int, trial: Trial) -> str:
    choices = ",".join(f"{name}={value}" for name, value in trial.choices.items())
    return re.sub(r"[^\w.,=-]+", "_", f"{number}-{choices}")[:100]


def _run_trial(config: dict[str, int], trials: list[Trial]) -> None:
    """The folder goes back in the last report, so that nodes need no shared disk."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        trials[config["number"]].run(folder, progress=False, listener=tune.report)
        tune.report({"archive": Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()})


class Collector(tune.Callback):  # type: ignore[misc]
    """Shows each trial's progress, and unpacks its folder as soon as it is done."""

    def __init__(self, trials: list[Trial], folders: list[Path], bar: Any) -> None:
        self.folders, self.bar = folders, bar
        totals = [trial.stop.get(STEPS) for trial in trials]
        self.tasks = [bar.add_task(each.name, total=n, status="") for each, n in zip(folders, totals, strict=True)]

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune saves its callbacks for a restore, which a temporary folder never gets.

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        number = trial.config["number"]
        if "archive" in result:
            with new_folder(self.folders[number]) as draft, zipfile.ZipFile(io.BytesIO(result.pop("archive"))) as run:
                run.extractall(draft)
        elif "steps" in result:
            self._show(number, result)

    def _show(self, number: int, row: Row) -> None:
        self.bar.update(self.tasks[number], completed=row["steps"])
        if "mean_return" in row:
            self.bar.update(self.tasks[number], status=f"return {row['mean_return']:,.0f}")

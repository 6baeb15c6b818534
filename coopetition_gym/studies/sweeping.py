"""Runs the part of a study that is still to do, and stores each run as it ends."""

from collections import Counter
from pathlib import Path
from typing import Any

from coopetition_gym.files.storage import Files, StrPath
from coopetition_gym.ray_cluster import RAY, ray_cluster
from coopetition_gym.studies.folder import SweepFolder
from coopetition_gym.studies.study import Cell, read_study
from coopetition_gym.studies.worker import Assignment, failure_files
from coopgym_core import Adapter, InputError

STATUSES = ("finished", "diverged", "failed", "pending")
RETRIES_AFTER_A_LOST_WORKER = 3


def sweep(study: StrPath, out: StrPath, *, address: str | None = None, progress: bool = False) -> dict[str, Any]:
    """Run a study file into `out`, or continue it there. Failed runs are tried again; no other is repeated."""
    path = Path(study)
    plan, cells = read_study(path)
    for needed in ("coopetition_gym.ray_cluster.trials:run_trials", "coopetition_gym.training.monitors:progress_bar"):
        Adapter("A sweep", needed, extra="rllib").load()
    folder = SweepFolder.open(Path(out), plan.name or path.stem, cells)
    to_do = [cell for cell in folder.cells if folder.outcome(cell)["status"] in ("pending", "failed")]
    if to_do:
        with ray_cluster(address):
            _carry_out(folder, to_do, plan.cpus_per_run, progress)
    outcomes = {cell.name: folder.outcome(cell) for cell in folder.cells}
    counts = Counter(outcome["status"] for outcome in outcomes.values())
    return {
        "folder": str(out),
        "started": len(to_do),
        **{status: counts[status] for status in STATUSES},
        "errors": {name: outcome["error"] for name, outcome in outcomes.items() if "error" in outcome},
    }


def _carry_out(folder: SweepFolder, cells: list[Cell], cpus: int, progress: bool) -> None:
    from coopetition_gym.ray_cluster.trials import run_trials
    from coopetition_gym.training.monitors import progress_bar

    if cpus > (most := max(node["Resources"].get("CPU", 0) for node in RAY.load().nodes())) > 0:
        raise InputError(f"cpus_per_run is {cpus}, but the largest node has {most:g} CPUs.")
    bar, unfinished = progress_bar(progress), 0
    task = bar.add_task(folder.name, total=len(folder.cells), completed=len(folder.cells) - len(cells), status="")

    def store(index: int, files: Files) -> None:
        nonlocal unfinished
        folder.store(cells[index], files)
        unfinished += folder.outcome(cells[index])["status"] != "finished"
        bar.update(task, advance=1, status=f"{unfinished} failed or diverged" if unfinished else "")

    with bar:
        tasks = [Assignment.of(cell).carry_out for cell in cells]
        lost = run_trials(tasks, [{"cpu": cpus}] * len(cells), store, RETRIES_AFTER_A_LOST_WORKER)
        for index, cause in lost.items():
            store(index, failure_files("failed", f"Its worker was lost again and again: {cause}"))

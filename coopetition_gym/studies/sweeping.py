"""Runs the part of a study that is still to do."""

from collections import Counter
from pathlib import Path
from typing import Any

from coopetition_gym.ray_cluster import RAY, ray_cluster
from coopetition_gym.runs.storage import StrPath
from coopetition_gym.studies.folder import SweepFolder
from coopetition_gym.studies.study import read_study
from coopgym_core import Adapter

STATUSES = ("finished", "diverged", "failed", "pending")


def sweep(study: StrPath, out: StrPath, *, address: str | None = None, progress: bool = False) -> dict[str, Any]:
    """Run a study file into `out`, or continue it there. Failed runs are tried again; no other is repeated."""
    path = Path(study)
    plan, cells = read_study(path)
    RAY.load()
    run_on_tune = Adapter("A sweep", "coopetition_gym.studies.tuning:run_on_tune", extra="rllib").load()
    folder = SweepFolder.open(Path(out), plan.name or path.stem, cells)
    to_do = [cell for cell in folder.cells if folder.outcome(cell)["status"] in ("pending", "failed")]
    if to_do:
        with ray_cluster(address):
            run_on_tune(folder, to_do, plan.cpus_per_run, progress)
    outcomes = {cell.name: folder.outcome(cell) for cell in folder.cells}
    counts = Counter(outcome["status"] for outcome in outcomes.values())
    return {
        "folder": str(out),
        "started": len(to_do),
        **{status: counts[status] for status in STATUSES},
        "errors": {name: outcome["error"] for name, outcome in outcomes.items() if "error" in outcome},
    }

"""Runs the baselines of the hard suite, and packs their results into the package.

    python benchmarks/hard_baselines.py DIR

DIR is the sweep's folder, so the command can be stopped and continued.
"""

import argparse
import json
from pathlib import Path

import coopetition_gym as cg
from coopetition_gym.files.storage import FORMAT_VERSION
from coopetition_gym.studies.cells import game_digest
from coopetition_gym.studies.folder import SweepFolder
from coopetition_gym.studies.reporting.runs import read_runs

STUDY = Path(__file__).parents[1] / "examples/studies/hard_baselines.yaml"
BASELINES = cg.plugins.get("suite", "hard").baselines
LEFT_OUT = ("curve", "run", "is_baseline", "seconds")


def pack(folder: SweepFolder) -> None:
    """Write a line for each run, with six significant digits. Runs that diverged are kept, as they are results too."""
    lines = []
    for cell, run in zip(folder.cells, read_runs(folder), strict=True):
        if run["status"] not in ("finished", "diverged"):
            raise SystemExit(f"{cell.name} is {run['status']}.")
        kept = {key: value for key, value in run.items() if key not in LEFT_OUT and value is not None}
        rounded = json.loads(json.dumps(kept), parse_float=lambda text: float(f"{float(text):.6g}"))
        lines.append(json.dumps(rounded | {"game_digest": game_digest(cell.env_id, cell.params)}, separators=",:"))
    runs = ",\n".join(lines)
    BASELINES.write_text(f'{{"format_version": {FORMAT_VERSION}, "runs": [\n{runs}\n]}}\n')


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    cg.sweep(STUDY, given.folder, workers=given.workers, progress=True)
    pack(SweepFolder(given.folder))
    print(f"Wrote {BASELINES}")

"""A sweep's folder: `study.json`, and a folder in `runs` for each run that has ended."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from coopetition_gym.files.storage import Files, new_folder, read_json, write_files, write_json
from coopetition_gym.studies.study import Cell
from coopgym_core import InputError


class SweepFolder:
    def __init__(self, path: Path) -> None:
        stored = read_json(path / "study.json", "name", "runs")
        self.path, self.name = path, stored["name"]
        try:
            self.cells = [Cell(**entry) for entry in stored["runs"]]
        except TypeError as error:
            raise InputError(f"{path / 'study.json'} is damaged ({error}).") from None

    @classmethod
    def open(cls, path: Path, name: str, cells: list[Cell]) -> "SweepFolder":
        """Start the folder, or continue it if it holds these very runs."""
        runs = json.loads(json.dumps([asdict(cell) for cell in cells]))
        if not (path / "study.json").exists():
            with new_folder(path) as draft:
                write_json(draft / "study.json", {"name": name, "runs": runs})
        folder = cls(path)
        stored = [asdict(cell) for cell in folder.cells]
        if stored != runs:
            changes = (
                f"{key} was {old[key]!r} and is now {new[key]!r}"
                for old, new in zip(stored, runs, strict=False)
                for key in new
                if key != "name" and old[key] != new[key]
            )
            change = f"it had {len(stored)} runs and now has {len(runs)}" if len(stored) != len(runs) else next(changes)
            raise InputError(
                f"The study has changed since {path} was started: {change}. Undo that, or use a new folder."
            )
        for leftover in path.glob("runs/*.partial"):
            shutil.rmtree(leftover)
        return folder

    def run_path(self, cell: Cell) -> Path:
        return self.path / "runs" / cell.name

    def outcome(self, cell: Cell) -> dict[str, Any]:
        """Its `status` is "finished", "diverged", "failed" or "pending"."""
        if not self.run_path(cell).exists():
            return {"status": "pending"}
        return read_json(self.run_path(cell) / "outcome.json", "status")

    def store(self, cell: Cell, files: Files) -> None:
        """Only a failed run is ever replaced."""
        if self.outcome(cell)["status"] == "failed":
            shutil.rmtree(self.run_path(cell).rename(self.path / "runs" / f"{cell.name}.partial"))
        if not self.run_path(cell).exists():
            write_files(self.run_path(cell), files)

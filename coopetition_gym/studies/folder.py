"""A sweep's folder: `study.json`, and a folder in `runs` for each run that has begun."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from coopetition_gym.files.paths import without_home
from coopetition_gym.files.storage import read_json, refuse_existing, write_json
from coopetition_gym.studies.cells import Cell, game_key, settings_of
from coopetition_gym.studies.study_file import Study
from coopetition_gym.training.folder import LOCK, locked
from coopgym_core import InputError

STATUSES = ("finished", "diverged", "failed", "pending")


class SweepFolder:
    """`cells` are the runs of the study as it stands. `retired` are those that earlier versions of it left behind."""

    def __init__(self, path: Path) -> None:
        stored = read_json(path / "study.json", "name", "runs")
        self.path, self.name = path, stored["name"]
        self.shows_baselines = bool(stored.get("baselines"))
        self.settings: dict[str, dict[str, Any]] = stored.get("settings", {})
        try:
            self.cells = [Cell(**entry) for entry in stored["runs"]]
            self.retired = [Cell(**entry) for entry in stored.get("retired", ())]
            if any(Path(cell.name).name != cell.name or cell.name in ("", "..") for cell in self.cells + self.retired):
                raise TypeError("a run's name is not that of a folder")
        except TypeError as error:
            raise InputError(f"{path / 'study.json'} is damaged ({error}).") from None

    def run_path(self, cell: Cell) -> Path:
        return self.path / "runs" / cell.name

    def outcome(self, cell: Cell) -> dict[str, Any]:
        return read_outcome(self.run_path(cell))


def read_outcome(run: Path) -> dict[str, Any]:
    """How a run ended. Its `status` is one of `STATUSES`, and is "pending" for a run that is half done too."""
    if not (run / "outcome.json").exists():
        return {"status": "pending"}
    return read_json(run / "outcome.json", "status")


def write_failure(run: Path, status: str, cause: str) -> None:
    run.mkdir(parents=True, exist_ok=True)
    write_json(run / "outcome.json", {"status": status, "error": without_home(cause)})


@contextmanager
def open_sweep(path: Path, study: Study, cells: list[Cell]) -> Iterator[SweepFolder]:
    """Start a sweep's folder, or bring it up to date with the study, and be its only writer.

    A run that the folder already has keeps its place, whatever it is now called. Nothing is ever deleted.
    """
    has_other_files = any(entry.name != LOCK for entry in path.glob("*"))
    if path.is_file() or (has_other_files and not (path / "study.json").exists()):
        refuse_existing(path)
    path.mkdir(parents=True, exist_ok=True)
    with locked(path):
        earlier: dict[str, Cell] = {}
        if (path / "study.json").exists():
            before = SweepFolder(path)
            begun = (cell for cell in before.retired + before.cells if before.run_path(cell).exists())
            as_they_were = [cell.as_it_was(before.settings) for cell in begun]
            earlier = {cell.identity: cell for cell in _with_unrecorded_code(as_they_were, cells)}
        names = {identity: cell.name for identity, cell in earlier.items()}
        named = [replace(cell, name=names.setdefault(cell.identity, cell.new_name())) for cell in cells]
        wanted = {cell.identity for cell in cells}
        games = {game_key(cell.env_id, cell.params) for cell in (*cells, *earlier.values())}
        content = {
            "name": study.name or path.resolve().name,
            "baselines": study.baselines,
            "runs": [asdict(cell) for cell in named],
            "retired": [asdict(cell) for identity, cell in earlier.items() if identity not in wanted],
            "settings": {game: settings_of(game) for game in sorted(games)},
        }
        write_json(path / "study.json", content)
        yield SweepFolder(path)


def _with_unrecorded_code(earlier: list[Cell], wanted: list[Cell]) -> Iterator[Cell]:
    """Earlier releases recorded only a trainer's own file. Their runs are taken to have the code that is there now."""
    today: dict[str, Cell] = {}
    for cell in sorted(wanted, key=lambda cell: cell.code is not None):  # A frozen label keeps its runs to itself.
        today.setdefault(replace(cell, code=None, game_code=None).family, cell)
    for cell in earlier:
        match = today.get(replace(cell, game_code=None).family) if cell.code is None else None
        if match and cell.game_code in (None, match.game_code):
            yield replace(cell, code=match.code, game_code=match.game_code)
        else:
            yield cell

"""Carries out one run of a study, wherever Ray puts it."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from coopetition_gym.analysis.crossplay import crossplay
from coopetition_gym.analysis.episodes import episode_seeds
from coopetition_gym.analysis.evaluation import evaluate
from coopetition_gym.batch.seating import Pools
from coopetition_gym.catalogue.sources import configure
from coopetition_gym.files.storage import Files, read_files, versioned_json, write_json
from coopetition_gym.policies.export import DivergedError
from coopetition_gym.policies.lookup import make_policy, resolve_partners
from coopetition_gym.policies.partners import usual_partners
from coopetition_gym.policies.stored import load_policy
from coopetition_gym.studies.study import Cell
from coopetition_gym.training.runner import train
from coopgym_core import Policy


@dataclass(frozen=True)
class Assignment:
    """A run with its policies loaded, so that a worker needs none of the driver's files."""

    cell: Cell
    policy: Policy | None
    partners: Pools | None
    held_out: list[Policy]

    @classmethod
    def of(cls, cell: Cell) -> Self:
        policy = make_policy(cell.policy) if cell.policy else None
        partners = usual_partners(policy) if policy else (cell.training or {}).get("partners")
        pools = None if partners is None else resolve_partners(partners, configure(cell.env_id, cell.params))
        return cls(cell, policy, pools, list(map(make_policy, cell.held_out)))

    def carry_out(self, send: Callable[[Files], None]) -> None:
        """Send the files of the run's folder. `outcome.json` is always among them."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "run")
            try:
                write_json(folder / "outcome.json", {"status": "finished", "held_out": self._play(folder)})
            except Exception as error:
                status = "diverged" if isinstance(error, DivergedError) else "failed"
                send(failure_files(status, f"{type(error).__name__}: {error}"))
            else:
                send(read_files(folder))

    def _play(self, folder: Path) -> dict[str, Any]:
        cell, policy = self.cell, self.policy
        if policy is None:
            training: dict[str, Any] = {**(cell.training or {}), "partners": self.partners, "seed": cell.seed}
            train(cell.env_id, params=cell.params, out=folder, **training)
            policy = load_policy(folder)
        else:
            result = evaluate(cell.env_id, policy, brief=True, partners=self.partners, **cell.params)
            folder.mkdir()
            write_json(folder / "result.json", result)
        if not self.held_out:
            return {}
        (scores,) = crossplay(configure(cell.env_id, cell.params), episode_seeds(), [policy], self.held_out)
        return dict(zip(map(str, self.held_out), scores, strict=True))


def failure_files(status: str, cause: str) -> Files:
    return {"outcome.json": versioned_json({"status": status, "error": cause}).encode()}

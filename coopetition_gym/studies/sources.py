"""Finds the files that a study names. Their paths start from the study file's folder."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coopetition_gym.policies.lookup import make_policy
from coopetition_gym.training.folder import is_unfinished
from coopetition_gym.training.trainers import FileTrainer, choose_trainer, find_trainer, is_file
from coopgym_core import InputError, Policy, Trainer, plugins

POLICY_FILES = ("policy.npz", "policy.onnx")


@dataclass(frozen=True)
class StudyFiles:
    folder: Path
    _trainers: dict[str, Trainer] = field(default_factory=dict)

    def locate(self, source: Any) -> Any:
        """The source with a `Path` for each text that is one. It may be a list, or partners by seat."""
        if isinstance(source, dict):
            return {seat: self.locate(pool) for seat, pool in source.items()}
        if isinstance(source, list):
            return [self.locate(each) for each in source]
        if not isinstance(source, str):
            return source
        is_name = source.partition(":")[0] in plugins.names("policy") or source in plugins.names("environment")
        looks_like_path = "/" in source or source.endswith((".yaml", ".yml")) or Path(source).exists()
        is_path = not is_name and (looks_like_path or (self.folder / source).exists())
        return (self.folder / source).resolve() if is_path else source

    def policy(self, source: str) -> Policy:
        policy = make_policy(self.locate(source))
        if policy.costly:
            raise InputError(f"A study runs unattended, so the policy {source} cannot take part.")
        return policy

    def trainer(self, source: str, algo: str | None) -> tuple[Trainer, str]:
        """A file is read once, so that editing it does not change a sweep that is under way."""
        if source not in self._trainers:
            self._trainers[source] = find_trainer((self.folder / source).resolve() if is_file(source) else source)
        return choose_trainer(self._trainers[source], algo)

    def trainer_digests(self, source: str, trainer: Trainer) -> dict[str, str]:
        return {source: trainer.digest} if isinstance(trainer, FileTrainer) else {}

    def policy_digests(self, source: Any) -> dict[str, str]:
        """A digest for each run folder in the source."""
        if isinstance(source, dict | list):
            parts = source.values() if isinstance(source, dict) else source
            return {path: found for part in parts for path, found in self.policy_digests(part).items()}
        run = self.locate(source)
        if not isinstance(run, Path):
            return {}
        if is_unfinished(run):
            raise InputError(f"The run {source} is unfinished. Finish it with `coopgym train --resume {run}` first.")
        content = b"".join((run / name).read_bytes() for name in POLICY_FILES if (run / name).exists())
        return {source: hashlib.sha256(content).hexdigest()[:16]}

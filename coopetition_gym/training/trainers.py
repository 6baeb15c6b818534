"""Finds a trainer by its name, or in a Python file."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from coopetition_gym.batch.seating import Pools, free_agents
from coopetition_gym.files.storage import StrPath
from coopetition_gym.files.user_files import read_text
from coopetition_gym.training.folder import RunFolder
from coopetition_gym.training.job import Job, OptionsT
from coopgym_core import Environment, InputError, Trainer, plugins, unknown

TrainerSource = StrPath | Trainer | Callable[[Job], Any]
UNNAMED = "default"
"""The name of the algorithm of a trainer that has only one, and gives it no name."""


@dataclass(frozen=True, kw_only=True)
class FileTrainer(Trainer):
    """A function in a user's file. It carries the file's text, so it also runs where the file is not.

    `target` is the function's name, or the function itself if the file is already running as a script.
    """

    path: Path
    text: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]

    def load(self) -> Any:
        if not isinstance(self.target, str):
            return self.target
        function = getattr(self.module(), self.target, None)
        if not callable(function):
            raise InputError(f"{self.path} is not a trainer, as it defines no function {self.target}(job).")
        return function

    def module(self) -> ModuleType:
        """Run the text, once in each process. Like a script, it can import the modules that lie beside it."""
        name = f"coopgym_trainer_{self.digest}"
        if name not in sys.modules:
            if str(self.path.parent) not in sys.path:
                sys.path.append(str(self.path.parent))
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(self.path)
            try:
                exec(compile(self.text, self.path, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def choose_trainer(source: TrainerSource, algo: str | None) -> tuple[Trainer, str]:
    """The trainer and its algorithm, which is its first unless one is named."""
    trainer = find_trainer(source)
    if algo is not None and algo not in trainer.algorithms:
        if trainer.algorithms == (UNNAMED,) and isinstance(trainer, FileTrainer):
            raise InputError(f"{trainer.path.name} has no algorithm {algo!r}, as it does not list any in ALGORITHMS.")
        raise unknown(f"{trainer.name} algorithm", algo, trainer.algorithms)
    return trainer, algo or trainer.algorithms[0]


def find_trainer(source: TrainerSource) -> Trainer:
    if isinstance(source, Trainer):
        return source
    if callable(source):
        return Trainer(getattr(source, "__name__", "function"), source, algorithms=(UNNAMED,))
    if not is_file(source):
        installed: Trainer = plugins.get("trainer", str(source))
        return installed
    trainer = read_trainer(Path(source), "train")
    algorithms = getattr(trainer.module(), "ALGORITHMS", (UNNAMED,))
    if isinstance(algorithms, str) or not algorithms:
        raise InputError(f"ALGORITHMS in {source} must list names, as in ALGORITHMS = ('ippo', 'mappo').")
    return replace(trainer, algorithms=tuple(algorithms))


def label_of(trainer: str, algo: str) -> str:
    return trainer if algo in (UNNAMED, trainer) else f"{trainer} {algo}"


def is_file(source: Any) -> bool:
    return isinstance(source, os.PathLike) or (isinstance(source, str) and source.endswith(".py"))


def read_trainer(path: Path, target: str | Callable[[Job], Any]) -> FileTrainer:
    return FileTrainer(path.stem, target, algorithms=(UNNAMED,), path=path.resolve(), text=read_text(path))


def trainer_record(trainer: Trainer, run: Path) -> dict[str, Any]:
    """The entries of `config.json` from which `recorded_trainer` finds the trainer again."""
    if not isinstance(trainer, FileTrainer):
        return {"trainer": trainer.name}
    function = trainer.target if isinstance(trainer.target, str) else getattr(trainer.target, "__name__", "train")
    path = Path(os.path.relpath(trainer.path, run.resolve())).as_posix()
    return {"trainer": trainer.name, "trainer_file": {"path": path, "function": function, "digest": trainer.digest}}


def recorded_trainer(config: Mapping[str, Any], run: Path) -> Trainer:
    """The trainer that a run began with. A file is run only if it is unchanged."""
    if file := config.get("trainer_file"):
        path = (run.resolve() / file["path"]).resolve()
        if path.is_file() and (trainer := read_trainer(path, file["function"])).digest == file["digest"]:
            return trainer
        raise InputError(
            f"The run {run} was trained by {path}, which has since been changed or moved. To go on with the file as it "
            f"is now, name it: --with {path.name}"
        )
    if config["trainer"] not in plugins.names("trainer"):
        raise InputError(
            f"The run {run} was trained by {config['trainer']}, which is neither installed nor a file, so it cannot be "
            "found again. Pass it, as in cg.resume(folder, trainer)."
        )
    return find_trainer(config["trainer"])


def check_options(
    environment: Environment, partners: Pools, trainer: Trainer, algo: str, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Raise what the trainer would raise about these options, without training. Returns them with their defaults."""

    class Accepted(Exception):
        pass

    class DryRun(Job):
        def configure(self, model: type[OptionsT]) -> OptionsT:
            super().configure(model)
            raise Accepted

    with suppress(Accepted), tempfile.TemporaryDirectory() as folder:
        job = DryRun(
            environment=environment,
            partners=partners,
            agents=free_agents(environment, partners),
            algo=algo,
            options=dict(options),
            steps=0,
            seed=0,
            run=RunFolder(Path(folder), {}),
        )
        trainer.load()(job)
    return job.options

"""Runs a trainer over the hard suite, as a study whose report has the shipped baselines."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from coopetition_gym.catalogue.listing import list_environments
from coopetition_gym.files.storage import StrPath, write_file
from coopetition_gym.files.user_files import read_yaml
from coopetition_gym.studies import report
from coopetition_gym.studies.layout import default_label
from coopetition_gym.studies.sources import StudyFiles
from coopetition_gym.studies.study_file import Study, TrainerEntry
from coopetition_gym.studies.sweeping import Placement, run_study
from coopetition_gym.training.trainers import is_file
from coopgym_core import unknown

STUDY_FILE = "benchmark.yaml"
SEEDS = [100, 101, 102, 103, 104]
"""These are for reporting, as in the baselines. Tune on others."""


def benchmark(
    trainer: StrPath,
    out: StrPath,
    *,
    algo: str | None = None,
    options: Mapping[str, Any] | None = None,
    shaping: str | None = None,
    steps: int | None = None,
    name: str | None = None,
    games: Sequence[str] | None = None,
    seeds: Sequence[int] | None = None,
    workers: int | None = None,
    address: str | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Train on every game of the hard suite, score each run in full, and report on them beside the baselines.

    This is a study, whose file is `benchmark.yaml` in `out`. A call with the same folder continues it. One with
    another `name` adds that player, and one with a name that the folder has replaces that player.

    Args:
        trainer: The name of an installed trainer, or a Python file that defines `train(job)`.
        out: A new folder, or that of an earlier benchmark.
        algo: One of the trainer's algorithms. By default, its first.
        options: The trainer's options.
        shaping: What changes the learners' rewards, such as "prosocial:weight=0.5".
        steps: The rounds that each run trains for. By default, the trainer chooses.
        name: The player's label. By default, its trainer, algorithm and shaping.
        games: Only these of the suite's ids. By default, those that the folder has, or all.
        seeds: The training seeds. By default, those that the folder has, or 100 to 104.
        workers: How many runs go at once on this machine, as for `sweep`.
        address: A Ray cluster to run on instead.
        progress: Whether to show a progress bar.

    Returns:
        What `sweep` returns, and what `report` does.

    Example:
        >>> result = benchmark("evolve", "evolved")  # doctest: +SKIP
        >>> [entry["player"] for entry in result["rankings"][0]["entries"]]  # doctest: +SKIP
    """
    folder, suite = Path(out), list_environments(namespace="hard")
    for game in set(games or ()) - set(suite):
        raise unknown("game of the hard suite", game, suite)
    files = StudyFiles(folder.resolve())
    source = Path(os.path.relpath(Path(trainer).resolve(), files.folder)).as_posix() if is_file(trainer) else trainer
    given = {"trainer": source, "algo": algo, "options": dict(options or {}), "shaping": shaping, "steps": steps}
    entry = TrainerEntry.parse(given, "benchmark")
    label = name or default_label(entry, files)

    content: dict[str, Any] = {"name": "The hard suite", "baselines": True, "environments": suite, "seeds": SEEDS}
    if (folder / STUDY_FILE).exists():
        content = read_yaml(folder / STUDY_FILE)
    content |= {key: list(values) for key, values in (("environments", games), ("seeds", seeds)) if values is not None}
    earlier = Study.parse(content, "benchmark").trainers
    others = [each for each in earlier if not isinstance(each, dict) or each.get("name") != label]
    content["trainers"] = [*others, {"name": label, **entry.model_dump(mode="json", exclude_defaults=True)}]

    def write_study_file() -> None:
        write_file(folder / STUDY_FILE, yaml.safe_dump(content, sort_keys=False, allow_unicode=True))

    placement = Placement.parse({"workers": workers, "address": address}, "benchmark")
    counts = run_study(Study.parse(content, "benchmark"), files, folder, placement, progress, on_open=write_study_file)
    return counts | report(folder, figures="pdf")

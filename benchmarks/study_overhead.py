"""The CPU time that a sweep spends on each run of a one-round game, in a small study and in large ones.

Run it as `python benchmarks/study_overhead.py`.
"""

import os
import tempfile
from pathlib import Path

import yaml

import coopetition_gym as cg

SIZES = (200, 2000)


def cpu_seconds(runs: int) -> float:
    """Of this process and its worker together."""
    policies = [f"constant:{index / runs}" for index in range(runs)]
    study = {"environments": "SLCD-v0", "parameters": {"max_steps": 1}, "policies": policies, "scorecard": "brief"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.yaml").write_text(yaml.safe_dump(study))
        before = sum(os.times()[:4])
        assert cg.sweep(Path(folder, "study.yaml"), Path(folder, "out"), workers=1)["finished"] == runs
        return sum(os.times()[:4]) - before


if __name__ == "__main__":
    cpu_seconds(1)  # This compiles the game, and caches its references.
    starting = cpu_seconds(1)
    print(f"Starting takes {starting:.1f} s.")
    for size in SIZES:
        print(f"With {size:,} runs, each adds {1000 * (cpu_seconds(size) - starting) / (size - 1):.1f} ms.")

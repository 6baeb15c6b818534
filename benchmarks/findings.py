"""Retests the authors' four findings on one published game of each tier.

    python benchmarks/findings.py FOLDER [METHOD ...]

It trains the methods that are named, or all, and keeps the runs in FOLDER. Runs that are there already are not trained
again, and the tables cover them all. The methods of BenchMARL need the `benchmarl` extra.
"""

import itertools
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import coopetition_gym as cg
from timing import print_table

GAMES = ("PartnerHoldUp", "TrustDilemma", "LoyaltyTeam", "ReciprocalDilemma")
SEEDS, OFF_POLICY_SEEDS = range(100, 105), range(100, 103)
ON_POLICY: dict[str, dict[str, Any]] = {
    "IPPO": {"algo": "ippo"},
    "MAPPO": {"algo": "mappo"},
    "self-play": {"options": {"share_parameters": True}},
    "past-partners": {"options": {"past_partners": 0.5}},
    "IPPO-cooperative": {"params": {"reward_type": "cooperative"}},
}
SHORT_RUN = {
    "num_games": 64, "rollout_steps": 4, "buffer_size": 50_000, "learning_rate": 2e-3, "target_rate": 0.02,
    "activation": "tanh", "loss": "l2", "baseline_rate": 0.003,
}  # fmt: skip
SHORT_MADDPG = SHORT_RUN | {"actor_learning_rate": 2e-4, "initial_noise": 0.3, "final_noise": 0.05}
SHORT_QMIX = SHORT_RUN | {"levels": 11, "initial_epsilon": 0.3}
OFF_POLICY: dict[str, dict[str, Any]] = {
    "ISAC": {"algo": "isac"},
    "MASAC": {"algo": "masac"},
    "MADDPG": {"trainer": "benchmarl", "algo": "maddpg", "steps": 20_000, "options": SHORT_MADDPG},
    "QMIX": {"trainer": "benchmarl", "algo": "qmix", "steps": 20_000, "options": SHORT_QMIX},
}
METHODS = ON_POLICY | OFF_POLICY
SCRIPTS = ("random", "constant:0.5")


class Outcome(NamedTuple):
    """A policy's episodes under integrated rewards. `lead` is its return over that of a constant 50%, less 1."""

    method: str
    game: str
    total_return: float
    lead: float
    trust: float


def train(folder: Path, methods: list[str]) -> None:
    for method, game in itertools.product(methods, GAMES):
        for seed in SEEDS if method in ON_POLICY else OFF_POLICY_SEEDS:
            run = folder / method / game / str(seed)
            if not run.exists():
                cg.train(f"published/{game}-v0", seed=seed, out=run, brief=True, **METHODS[method])
            elif not (run / "result.json").exists():
                cg.resume(run)


def outcome(method: str, game: str, policy: str | Path) -> Outcome:
    result = cg.evaluate(f"published/{game}-v0", policy, brief=True)
    total, of_half = sum(result["mean_return"]), sum(result["references"]["constant_50"]["mean_return"])
    return Outcome(method, game, total, total / of_half - 1, result["mean_trust"])


def outcomes_in(folder: Path) -> list[Outcome]:
    found = [outcome(script, game, script) for script in SCRIPTS for game in GAMES]
    for method, game in itertools.product(METHODS, GAMES):
        found += [outcome(method, game, file.parent) for file in sorted(folder.glob(f"{method}/{game}/*/result.json"))]
    return found


def leads(outcomes: list[Outcome], method: str, game: str) -> np.ndarray:
    return np.array([each.lead for each in outcomes if (each.method, each.game) == (method, game)])


def print_leads(outcomes: list[Outcome]) -> None:
    rows = []
    for method in dict.fromkeys(each.method for each in outcomes if each.method != "constant:0.5"):
        by_game = [leads(outcomes, method, game) for game in GAMES]
        cells = [f"{runs.mean():+.1%} ({np.sum(runs > 0)}/{len(runs)})" for runs in by_game]
        rows.append([method, *cells, f"{np.mean([runs.mean() for runs in by_game]):+.1%}"])
    title = "The lead over a constant 50%, and the runs that are ahead of it"
    print_table(title, ["Method", *GAMES, "Mean"], rows)


def print_correlations(outcomes: list[Outcome]) -> None:
    groups = {"all games together": outcomes} | {game: [o for o in outcomes if o.game == game] for game in GAMES}
    rows = []
    for name, group in groups.items():
        found = stats.pearsonr([each.trust for each in group], [each.total_return for each in group])
        low, high = found.confidence_interval()
        rows.append([name, len(group), f"{found.statistic:.2f}", f"{low:.2f} to {high:.2f}"])
    print_table("The correlation of mean trust with the sum of returns", ["Over", "Players", "r", "95% interval"], rows)


if __name__ == "__main__":
    train(Path(sys.argv[1]), sys.argv[2:] or list(METHODS))
    everything = outcomes_in(Path(sys.argv[1]))
    print_leads(everything)
    print_correlations(everything)

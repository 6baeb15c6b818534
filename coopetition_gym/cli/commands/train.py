from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import coopetition_gym as cg
from coopetition_gym.cli.shared import (
    Address,
    AsJson,
    Partners,
    Sets,
    app,
    interruptible,
    pairs,
    print_json,
    print_table,
    seating,
)
from coopgym_core import Adapter, InputError, plugins

Options = Annotated[list[str] | None, typer.Option("--option", metavar="KEY=VALUE", help="An option of the trainer.")]
NOTHING_SAVED = "Training had not finished, so no run was saved."


@app.command()
def train(
    env_id: Annotated[str | None, typer.Argument(metavar="ID", help="An environment's id or a scenario file.")] = None,
    trainer: Annotated[str | None, typer.Option("--with", help="The trainer. [default: cleanrl]")] = None,
    algo: Annotated[str | None, typer.Option(help="The algorithm. [default: the trainer's first]")] = None,
    sets: Sets = None,
    options: Options = None,
    partners: Partners = None,
    steps: Annotated[int | None, typer.Option(help="The rounds to train for, over all games.")] = None,
    seed: Annotated[int | None, typer.Option(help="[default: 0]")] = None,
    out: Annotated[Path | None, typer.Option(help="A new folder for the run. [default: one under runs/]")] = None,
    device: Annotated[str | None, typer.Option(help="Short for --option device=...")] = None,
    config: Annotated[Path | None, typer.Option(help="An RLlib config file, in place of ID.")] = None,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Train agents, compare them with reference policies, and save the run."""
    if config is None and env_id is None:
        raise InputError("Name an environment, as in `coopgym train TrustDilemma-v0`, or give --config FILE.")
    if config is not None and (env_id or algo or sets or options or partners or device):
        raise InputError("With --config, the file gives the environment, the algorithm and their options.")
    common: dict[str, Any] = {"out": out, "steps": steps, "progress": True}
    with interruptible(NOTHING_SAVED):
        if env_id is None:
            results = config_runner(trainer)(config, seed=seed, address=address, **common)
        else:
            shorthands = [f"{name}={value!r}" for name, value in (("device", device), ("address", address)) if value]
            common |= {"params": pairs(sets), "options": pairs([*(options or ()), *shorthands], "--option")}
            common |= {"partners": seating(partners), "seed": seed or 0}
            results = [cg.train(env_id, trainer or "cleanrl", algo, **common)]
    if as_json:
        print_json(results if env_id is None else results[0])
    else:
        for result in results:
            print_result(result)


def config_runner(name: str | None) -> Any:
    trainers = [plugins.get("trainer", each) for each in ([name] if name else plugins.names("trainer"))]
    readers = [trainer for trainer in trainers if trainer.config_target]
    if len(readers) != 1:
        raise InputError("Use --with to name a trainer that reads config files, such as rllib.")
    return Adapter(readers[0].name, readers[0].config_target, readers[0].extra).load()


def print_result(result: dict[str, Any]) -> None:
    references, learners = result["references"], result["learners"]
    best = references["best_constant"]
    returns = {
        "trained policy": [result["mean_return"][agent] for agent in learners],
        f"best common constant ({best['share']:.1%})": best["mean_return"],
        "constant 50%": references["constant_50"]["mean_return"],
        "random play": references["random"]["mean_return"],
    }
    shown = len(learners) if 1 < len(learners) <= 4 else 0
    rows = [(name, float(np.mean(values)), *values[:shown]) for name, values in returns.items()]
    print_table(["Return over 100 episodes", "Mean", *(result["agents"][agent] for agent in learners[:shown])], rows)
    if result["gap_closed"] is not None:
        print(f"It closes {result['gap_closed']:.0%} of the gap from a constant 50% to the best common constant.")
    invested = np.take(result["mean_action"], learners).mean()
    print(f"Mean investment {invested:.4g}, mean trust {result['mean_trust']:.2f}.")
    print(f"{result['steps']:,} steps at {result['steps_per_second']:,.0f} a second. The run is in {result['folder']}")

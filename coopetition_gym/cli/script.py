"""The command line of a training script that is run on its own."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from coopetition_gym.cli.commands.train import NOTHING_SAVED, print_result
from coopetition_gym.cli.shared import interruptible, pairs, plain_errors, seating
from coopetition_gym.training.runner import train
from coopgym_core import Keywords, Trainer


def run_script(learn: Callable[..., Any], options: type[Keywords], algorithms: tuple[str, ...]) -> None:
    """Does what `coopgym train` does, with `learn` as the trainer and a flag for each of its options."""
    parser = argparse.ArgumentParser(description=(sys.modules[learn.__module__].__doc__ or "").partition("\n")[0])
    parser.add_argument("env_id", nargs="?", default="TrustDilemma-v0", help="An id or a scenario file.")
    parser.add_argument("--algo", choices=algorithms)
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="A keyword of the environment.")
    parser.add_argument("--partner", action="append", metavar="[AGENT=]POLICY", help="Seat a policy.")
    parser.add_argument("--steps", type=int, help="The rounds to train for, over all games.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", help="A new folder for the run.")
    for name, field in options.model_fields.items():
        about = f"{field.description} (default: {field.default})".replace("%", "%%")
        bare: dict[str, Any] = {"nargs": "?", "const": "true"} if field.annotation is bool else {}
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="VALUE", help=about, **bare)
    given = parser.parse_args()
    chosen = [f"{name}={getattr(given, name)}" for name in options.model_fields if getattr(given, name) is not None]
    with plain_errors(), interruptible(NOTHING_SAVED):
        result = train(
            given.env_id,
            Trainer(Path(sys.argv[0]).stem, learn, algorithms=algorithms),
            given.algo,
            params=pairs(given.set),
            options=pairs(chosen, "An option"),
            partners=seating(given.partner),
            steps=given.steps,
            seed=given.seed,
            out=given.out,
            progress=True,
        )
        print_result(result)

"""The command line of a training script that is run on its own."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from coopetition_gym.cli.commands.train import NOTHING_SAVED, RESUMED_AS_BEGUN, print_result, refuse_flags
from coopetition_gym.cli.shared import interruptible, pairs, plain_errors, seating
from coopetition_gym.training.runner import resume, train
from coopetition_gym.training.trainers import UNNAMED, read_trainer
from coopgym_core import Keywords, Trainer


def run_script(
    learn: Callable[..., Any], options: type[Keywords] = Keywords, algorithms: tuple[str, ...] = (UNNAMED,)
) -> None:
    """Give a training script the command line of `coopgym train`, with a flag for each of its options.

    Args:
        learn: The trainer, which is a function of a `Job`.
        options: The model of its options, as it passes it to `job.configure`.
        algorithms: The names that `--algo` takes. The first is the default.

    Example:
        >>> if __name__ == "__main__":  # doctest: +SKIP
        ...     run_script(train, Options, algorithms=("ippo", "mappo"))
    """
    about = (sys.modules[learn.__module__].__doc__ or "").partition("\n")[0]
    given = _parser(about, options, algorithms).parse_args()
    flags = [f"{name}={getattr(given, name)}" for name in options.keywords() if getattr(given, name) is not None]
    with plain_errors(), interruptible(NOTHING_SAVED):
        script = Path(sys.argv[0])
        trainer = read_trainer(script, learn) if script.is_file() else Trainer(script.stem, learn)
        trainer, chosen = replace(trainer, algorithms=algorithms), pairs(flags, "An option")
        if given.resume is None:
            result = train(
                given.env_id or "TrustDilemma-v0",
                trainer,
                given.algo,
                params=pairs(given.set),
                options=chosen,
                partners=seating(given.partner),
                shaping=given.shaping,
                steps=given.steps,
                seed=given.seed or 0,
                out=given.out,
                progress=True,
            )
        else:
            fixed = ("algo", "set", "partner", "shaping", "steps", "seed", "out")
            refuse_flags({"ID": given.env_id} | {f"--{name}": getattr(given, name) for name in fixed}, RESUMED_AS_BEGUN)
            result = resume(given.resume, trainer, options=chosen, progress=True)
        print_result(result)


def _parser(about: str, options: type[Keywords], algorithms: tuple[str, ...]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("env_id", nargs="?", help="An id or a scenario file. (default: TrustDilemma-v0)")
    parser.add_argument("--algo", choices=algorithms)
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="A keyword of the environment.")
    parser.add_argument("--partner", action="append", metavar="[AGENT=]POLICY", help="Seat a policy.")
    parser.add_argument("--shaping", help="Shape the learners' rewards, as in prosocial:weight=0.5.")
    parser.add_argument("--steps", type=int, help="The rounds to train for, over all games.")
    parser.add_argument("--seed", type=int, help="(default: 0)")
    parser.add_argument("--out", help="A new folder for the run.")
    parser.add_argument("--resume", metavar="DIR", help="An unfinished run to continue.")
    for name in options.keywords():
        field = options.model_fields[name]
        text = f"{field.description} (default: {field.default})".replace("%", "%%")
        bare: dict[str, Any] = {"nargs": "?", "const": "true"} if field.annotation is bool else {}
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="VALUE", help=text, **bare)
    return parser

import sys
from pathlib import Path
from typing import Annotated

import typer

import coopetition_gym as cg
from coopetition_gym.cli.shared import Address, AsJson, app, interruptible, print_json


@app.command()
def sweep(
    study: Annotated[Path, typer.Argument(metavar="STUDY.yaml")],
    out: Annotated[Path, typer.Option(help="A new folder, or the one of this study to continue.")],
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Run a study on Ray Tune, or continue it."""
    with interruptible("Finished runs are saved, and the same command continues."):
        result = cg.sweep(study, out, address=address, progress=True)
    if as_json:
        print_json(result)
    else:
        for name, error in result["errors"].items():
            print(f"{name}: {error}")
        print(f"{result['finished']} runs finished, {result['diverged']} diverged and {result['failed']} failed.")
        print(f"`coopgym report` makes a page of the results in {out}")
    if left := result["failed"] + result["pending"]:
        sys.exit(f"Error: {left} runs did not finish. The same command tries them again.")


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A sweep's folder.")], as_json: AsJson = False
) -> None:
    """Write a sweep's results as a page and as CSV."""
    result = cg.report(folder)
    if as_json:
        print_json(result)
    else:
        print("Runs:", ", ".join(f"{count} {status}" for status, count in result["counts"].items()) + ".")
        print("Wrote", ", ".join(result["files"]))

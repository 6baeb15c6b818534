from pathlib import Path
from typing import Annotated, Any

import typer

import coopetition_gym as cg
from coopetition_gym.cli.shared import AsJson, app, cell, output_file, print_json, print_table
from coopetition_gym.results import CaseStudy


@app.command()
def case(
    name: Annotated[str, typer.Argument(metavar="NAME", help="slcd, renault-nissan, apache or apple.")],
    picture: Annotated[
        Path | None, typer.Option("--plot", help="A new file for the figure. [default: one in this folder]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Replay a case study, and compare it with the history that its authors coded."""
    result = cg.case_study(name)
    picture = output_file(picture, None if as_json else f"{name}-case-study.png")
    if as_json:
        print_json(result)
    else:
        print_study(result)
    if picture:
        from coopetition_gym.plots.case_study import plot_case_study

        plot_case_study(result, picture)
        if not as_json:
            print("Wrote", picture)


def print_study(result: CaseStudy) -> None:
    def joined(value: Any) -> Any:
        return ", ".join(map(cell, value)) if isinstance(value, list) else value

    rows = [[joined(row[key]) for key in result["columns"]] for row in result["rows"]]
    print_table(result["columns"].values(), rows, result["title"])
    if "agents" in result:
        print(f"Lists are in the order {', '.join(result['agents'])}.")
    print(*result["notes"], f"Source: {result['source']}.", sep="\n")

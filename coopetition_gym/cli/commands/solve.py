from typing import Annotated, Any, Literal

import numpy as np
import typer

import coopetition_gym as cg
from coopetition_gym.analysis.progress import showing
from coopetition_gym.catalogue.sources import configure
from coopetition_gym.cli.scorecard import print_setting
from coopetition_gym.cli.shared import AsJson, EnvId, Sets, app, cell, pairs, print_json, print_table

CONCEPTS = {"nash": "Nash", "coopetitive": "Coopetitive", "stackelberg": "Stackelberg", "social_optimum": "Optimum"}


@app.command()
def solve(
    env_id: EnvId,
    sets: Sets = None,
    leader: Annotated[str, typer.Option(metavar="AGENT", help="The Stackelberg leader: an index or a name.")] = "0",
    stackelberg_on: Annotated[
        Literal["payoffs", "utilities"], typer.Option(help="What the leader and the followers maximise.")
    ] = "payoffs",
    seed: Annotated[int, typer.Option(help="The seed of hidden draws.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Find the equilibria and the optimum of the first round, and the best constant investments."""
    environment = configure(env_id, pairs(sets))
    with showing(progress=True) as status:
        status(f"Solving {environment.id}")
        result = cg.solve(environment, leader=leader, stackelberg_on=stackelberg_on, seed=seed)
    if as_json:
        print_json(result)
    else:
        print_solutions(result)


def print_solutions(result: dict[str, Any]) -> None:
    solutions, constant, agents = [result[key] for key in CONCEPTS], result["best_constant"], result["agents"]
    rows = [
        [*action_row(result, agent, axis), constant["actions"][agent] if axis == 0 else None]
        for agent in range(len(agents))
        for axis in range(len(result["axes"]))
    ]
    rows.append(["Sum of payoffs", *(each["total_payoff"] for each in solutions), None])
    rows.append(["Gain from deviating", *(each["largest_gain"] for each in solutions), None])
    print_setting(result)
    print_table(["Actions", *CONCEPTS.values(), "Best constant"], rows, "The round at reset")
    stackelberg, anarchy = result["stackelberg"], result["price_of_anarchy"]
    print(f"The Stackelberg leader is {agents[stackelberg['leader']]}, and all maximise their {stackelberg['on']}.")
    print(f"The price of anarchy is {'undefined' if anarchy is None else cell(anarchy)}.")
    print(
        f"Over a whole episode, the best constants return {cell(constant['total_return'])} in all. "
        f"The best common share, {constant['common_share']:.1%}, returns {cell(constant['common_total_return'])}."
    )
    for key, title in (CONCEPTS | {"best_constant": "Best constant"}).items():
        if result[key]["note"]:
            print(f"{title}: {result[key]['note']}")


def action_row(result: dict[str, Any], agent: int, axis: int) -> list[Any]:
    label = result["agents"][agent] + (f" ({result['axes'][axis]})" if axis else "")
    return [label, *(np.atleast_1d(result[key]["actions"][agent])[axis] for key in CONCEPTS)]

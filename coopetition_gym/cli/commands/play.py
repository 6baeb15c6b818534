from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import coopetition_gym as cg
from coopetition_gym.catalogue.listing import about
from coopetition_gym.catalogue.sources import configure
from coopetition_gym.cli.shared import (
    AsJson,
    EnvId,
    Partners,
    Sets,
    app,
    cell,
    output_file,
    pairs,
    print_json,
    print_table,
    seating,
)
from coopetition_gym.plots import plot
from coopgym_core import plugins

Episodes = Annotated[int, typer.Option(help="The number of episodes.")]
FirstSeed = Annotated[int, typer.Option(help="The first episode's seed.")]
Picture = Annotated[
    Path | None, typer.Option("--plot", help="A new file for the picture. [default: one in this folder]")
]


@app.command()
def policies() -> None:
    """List the scripted policies and their options."""
    models = [plugins.get("policy", name) for name in plugins.names("policy")]
    rows = [(model.name, ", ".join(model.keywords()), about(model).partition("\n")[0]) for model in models]
    print_table(["Policy", "Options", "What it does"], rows)
    print("Give options as in constant:0.4 or late-defector:share=0.6,defect_from=0.9")


@app.command()
def run(
    env_id: EnvId,
    policy: Annotated[list[str], typer.Option(help="A name or a run folder, for each agent. The last takes the rest.")],
    sets: Sets = None,
    seed: int = 0,
    picture: Picture = None,
    csv: Annotated[Path | None, typer.Option(help="A new file for the trajectory.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play one episode and plot it."""
    environment = configure(env_id, pairs(sets))
    trajectory = cg.run(environment.id, policy, seed=seed, **environment.given())
    picture = output_file(picture, None if as_json else f"{environment.id}-episode.png")
    csv = output_file(csv)
    if picture:
        trajectory.save_plot(picture)
    if csv:
        trajectory.save_csv(csv)
    result = trajectory.as_json()
    if as_json:
        print_json(result)
        return
    invested = trajectory.series["actions"][1:].mean(axis=0)
    rows = zip(result["agents"], result["policies"], result["returns"], invested, strict=True)
    print_table(["Agent", "Policy", "Return", "Mean investment"], rows)
    ending = "collapsed" if result["terminated"] else "ended"
    print(f"It {ending} after {result['rounds']} rounds, with mean trust {trajectory.series['mean_trust'][-1]:.2f}.")
    print("Wrote", " and ".join(str(path) for path in (picture, csv) if path))


@app.command()
def evaluate(
    env_id: EnvId,
    policy: Annotated[list[str], typer.Option(help="A name or a run folder. Repeat it for several training seeds.")],
    sets: Sets = None,
    partners: Partners = None,
    episodes: Episodes = 100,
    first_seed: FirstSeed = 0,
    brief: Annotated[bool, typer.Option("--brief", help="Leave out the scripted field and exploitability.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score a policy against reference points, scripted partners and deviations."""
    environment = configure(env_id, pairs(sets))
    options: dict[str, Any] = {"episodes": episodes, "first_seed": first_seed, "brief": brief}
    result = cg.evaluate(environment.id, policy, partners=seating(partners), **options, **environment.given())
    if as_json:
        print_json(result)
        return
    columns = (result[key] for key in ("agents", "mean_return", "mean_payoff", "mean_action"))
    print_table(["Agent", "Return", "Private payoff", "Mean investment"], zip(*columns, strict=True))
    print_table(["Measure", "Value"], measures(result))
    if not brief:
        rows = [(name, *entry.values()) for name, entry in result["partners"].items()]
        print_table(["Alone beside", "Return", "Private payoff", "Their return", "Trust"], rows)
        found = result["exploitability"]
        best = next(entry for entry in found["by_agent"] if entry["agent"] == found["agent"])
        how = f"{result['agents'][best['agent']]} plays {best['deviation']}" if best["deviation"] else "none was found"
        print(f"Exploitability, a lower bound: {cell(found['lower_bound'])} ({found['relative']:.2%}); {how}.")


def measures(result: dict[str, Any]) -> list[tuple[str, Any]]:
    returns, references = result["return_iqm"], result["references"]
    interval = f"{cell(returns['iqm'])} [{cell(returns['low'])}, {cell(returns['high'])}]"
    best = f"best common constant ({references['best_constant']['share']:.1%})"
    return [
        (f"interquartile mean return [95% interval across {returns['across']}]", interval),
        ("random play", np.mean(references["random"]["mean_return"])),
        ("constant 50%", np.mean(references["constant_50"]["mean_return"])),
        (best, np.mean(references["best_constant"]["mean_return"])),
        ("score, from random play (0) to that constant (1)", result["score"]),
        ("mean trust", result["mean_trust"]),
        ("cooperation rate", result["cooperation_rate"]),
        ("fairness (1 - Gini of payoffs)", result["fairness"]),
        ("episode length", result["mean_length"]),
    ]


@app.command()
def tournament(
    env_id: EnvId,
    policy: Annotated[list[str] | None, typer.Option(help="A name or a run folder. [default: all scripted]")] = None,
    sets: Sets = None,
    episodes: Episodes = 100,
    first_seed: FirstSeed = 0,
    picture: Picture = None,
    as_json: AsJson = False,
) -> None:
    """Play every policy beside every other, and draw a heat map."""
    environment = configure(env_id, pairs(sets))
    picture = output_file(picture, None if as_json else f"{environment.id}-tournament.png")
    result = cg.tournament(environment.id, policy, episodes=episodes, first_seed=first_seed, **environment.given())
    if as_json:
        print_json(result)
    else:
        numbers = [str(k + 1) for k in range(len(result["policies"]))]
        table = zip(numbers, result["policies"], result["returns"], result["mean_return"], strict=True)
        rows = [(f"{number} {name}", *row, mean) for number, name, row, mean in table]
        print_table(["Policy", *numbers, "Mean"], rows, "The row's return when all the others play the column")
    if picture:
        plot("crossplay:plot_tournament")(result, picture)
        if not as_json:
            print("Wrote", picture)

"""Writes what one agent knows as text: the rules, its own view and its own rewards."""

from collections.abc import Iterator

import numpy as np

from coopetition_gym.catalogue.listing import about, abridged, values_in_force
from coopgym_core import Array, Seat

REWARDS = {
    "private": "your private payoff",
    "integrated": "your payoff, plus a share in others' payoffs as far as the rules below give you one",
    "cooperative": "the mean utility of all agents",
}
MEANINGS = {
    "actions": "The last investments. Before the first round, the baselines.",
    "trust": "Your trust in each agent.",
    "trust_received": "Each agent's trust in you.",
    "damage": "The damage to each agent's reputation in your eyes.",
    "damage_received": "The damage to your reputation in each agent's eyes.",
    "interdependence": "Your dependence on each agent.",
    "endowments": "Your endowment.",
    "baselines": "The investment that others expect of you.",
    "alpha": "Your share of the synergy.",
}
NOT_TOLD = ("agent_names", "reward_type", "max_steps")


def rules_text(seat: Seat, place: int) -> str:
    """What holds for a whole episode, for the agent in this place among the seat's agents."""
    environment, agent = seat.environment, seat.agents[place]
    fields, values = type(environment).model_fields, values_in_force(environment)
    formulas = [(rule.py_func.__doc__ or "").strip() for rule in getattr(environment, "rules", ())]
    lines = [
        f"You are {environment.agent_names[agent]}, one of {environment.n_agents} agents in a repeated game.",
        about(type(environment)),
        f"It lasts up to {environment.max_steps} rounds. In each, all agents choose at the same time.",
        f"Your aim is the largest sum of rewards. Your reward is {REWARDS[environment.reward_type]}.",
        "",
        "The rules of a round, in order:",
        *(f"- {' '.join(formula.split())}" for formula in formulas if formula),
        "",
        "The settings:",
        *(
            f"- {name} = {abridged(value, 200)}. {fields[name].description or ''}"
            for name, value in values.items()
            if name not in NOT_TOLD and len(seat.description.variants) == 1
        ),
    ]
    return "\n".join(lines)


def round_text(seat: Seat, game: int, place: int, played: int, past: Array, total: float) -> str:
    """What the agent knows now. `past` has a row for each recent round, the newest first: investments, then reward."""
    names = np.roll(seat.environment.agent_names, -seat.agents[place]).tolist()
    lines = [f"This is round {played + 1}. Lists are in the order: you, {', '.join(names[1:])}."]
    lines += [f"- {line}" for line in _view_lines(seat, game, place)]
    if played:
        lines += ["", f"Your rewards so far sum to {total:.6g}. The latest rounds:"]
        for age in reversed(range(min(played, len(past)))):
            lines.append(
                f"- Round {played - age}: investments {_listed(past[age, :-1])}; your reward {past[age, -1]:.6g}."
            )
    return "\n".join(lines)


def question_text(seat: Seat, place: int) -> str:
    description, agent = seat.description, seat.agents[place]
    names = ["your investment", *description.axes[1:]]
    bounds = zip(names, description.per_axis("low")[agent], description.per_axis("high")[agent], strict=True)
    choices = ", and then ".join(f"{name} from {low:g} to {high:g}" for name, low, high in bounds)
    return f"Choose {choices}. End your reply with the line\nACTION: {' '.join(['<number>'] * len(names))}"


def _view_lines(seat: Seat, game: int, place: int) -> Iterator[str]:
    for part in seat.view.parts:
        if part != "clock":
            meaning = MEANINGS.get(part) or seat.description.fields[part].doc
            yield f"{part} = {_listed(seat[part][game, place])}. {meaning}"


def _listed(values: Array) -> str:
    return ", ".join(f"{value:.4g}" for value in values)

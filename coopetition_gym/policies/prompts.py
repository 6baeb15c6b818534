"""Writes what one agent knows as text: the rules, its own view and its own rewards."""

from collections.abc import Iterator

import numpy as np

from coopetition_gym.catalogue.in_force import values_in_force
from coopetition_gym.catalogue.listing import about, abridged
from coopgym_core import Array, Description, Seat
from coopgym_core.games.discrete_games import LevelGrid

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
MOST_LEVELS_LISTED = 12


class Choices:
    """What one agent may choose on each axis, in the model's units. `parts` are by the names that a question uses."""

    def __init__(self, description: Description, agent: int) -> None:
        parts = description.action_parts
        investment = "actions" if "investment" in parts else "investment"
        self.parts = {investment if name == "actions" else name: part for name, part in parts.items()}
        self.low, self.high = description.per_axis("low")[agent], description.per_axis("high")[agent]
        self.levels = description.action_levels

    def told(self, axis: int) -> str:
        """The values of an axis, as in "from 0 to 100"."""
        low, high, levels = self.low[axis], self.high[axis], self.levels[axis]
        if 0 < levels <= MOST_LEVELS_LISTED:
            return f"from among {', '.join(f'{level:g}' for level in np.linspace(low, high, levels))}"
        return f"from {low:g} to {high:g}" + (f" in steps of {(high - low) / (levels - 1):g}" if levels else "")

    def nearest(self, action: Array) -> Array:
        """The nearest action that the agent may choose."""
        return LevelGrid(self.low, self.high, self.levels).nearest(action.clip(self.low, self.high))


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
    """What the agent is to choose, and how to declare it."""
    description, agent = seat.description, seat.agents[place]
    choices = Choices(description, agent)
    if len(choices.parts) == 1:
        return f"Choose your investment {choices.told(0)}. End your reply with the line\nACTION: <number>"
    others = np.roll(description.agent_names, -agent)[1:].tolist()
    lines, blanks = ["Choose each part of your action."], []
    for (name, part), field_name in zip(choices.parts.items(), description.action_parts, strict=True):
        field, axes = description.fields[field_name], range(part.start, part.stop)
        meaning = "What you invest." if field_name == "actions" else field.doc
        slots = ["number"] * len(axes)
        if field.per == "pair":
            meaning += " You are the row, and each other agent is a column."
            slots = [f"number for {other}" for other in others for _ in range(len(axes) // len(others))]
        wanted = ", then ".join(f"a {slot} {choices.told(axis)}" for slot, axis in zip(slots, axes, strict=True))
        lines.append(f"- {name}: {meaning} Give {wanted}.")
        blanks.append(f"{name}={' '.join(f'<{slot}>' for slot in slots)}")
    return "\n".join([*lines, "End your reply with the line", f"ACTION: {'; '.join(blanks)}"])


def _view_lines(seat: Seat, game: int, place: int) -> Iterator[str]:
    for part in seat.view.parts:
        if part != "clock":
            meaning = MEANINGS.get(part) or seat.description.fields[part].doc
            yield f"{part} = {_listed(seat[part][game, place])}. {meaning}"


def _listed(values: Array) -> str:
    return ", ".join(f"{value:.4g}" for value in values)

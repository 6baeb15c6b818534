"""The measures of a report: how each is headed and written, on the page, in LaTeX and in the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from coopetition_gym.results import Estimate, Ranking

Entry = Mapping[str, Any]
"""A player's line in a ranking or in a game's table, with an estimate under each measure's name."""


class Measure(NamedTuple):
    name: str
    heading: str
    style: str = "{:z.2f}"
    scale: str = ""
    """What a figure's axis says about its units."""

    def write(self, value: float | None) -> str:
        return "–" if value is None else self.style.format(value).replace("-", "−")

    def interval(self, found: Estimate) -> str:
        return "" if found["low"] is None else f"[{self.write(found['low'])}, {self.write(found['high'])}]"

    def range(self, found: Estimate) -> str:
        """The lowest and the highest run, unless they read the same."""
        lowest, highest = self.write(found["min"]), self.write(found["max"])
        return "" if lowest == highest else f"({lowest} to {highest})"

    def with_range(self, entry: Entry) -> str:
        return f"{self.write(entry[self.name]['iqm'])}\n{self.range(entry[self.name])}".strip()


RANKED = (
    Measure("net_efficiency", "Efficiency less exploitability"),
    Measure("efficiency", "Efficiency", scale="0: selfish play, 1: the optimum"),
    Measure("exploitability", "Exploitability", scale="a share of the surplus"),
    Measure("noisy_efficiency", "With noise"),
    Measure("crossplay_efficiency", "Across seeds"),
    Measure("share_of_best", "Among strangers"),
    Measure("score", "Score", "{:z.3f}", scale="0: random play, 1: the best common constant"),
    Measure("versus_best_constant", "Against the best constant", "{:+z.1%}"),
)
"""These have one scale in all games, so a ranking can pool them."""
SUMMARISED = (
    *RANKED,
    Measure("mean_return", "Return", "{:z,.0f}"),
    Measure("mean_trust", "Trust"),
    Measure("held_out_return", "Beside held-out partners", "{:z,.0f}"),
)
"""Each game's table has these."""
RECORDED = (
    *SUMMARISED,
    Measure("gap_closed", "Gap closed"),
    Measure("mean_payoff", "Private payoff"),
    Measure("cooperation_rate", "Cooperation rate"),
    Measure("mean_length", "Episode length"),
    Measure("steps", "Steps"),
    Measure("seconds", "Seconds"),
)
"""Each run's row has these."""
MEASURES = {measure.name: measure for measure in RECORDED}


def measures_of(entries: Sequence[Entry]) -> list[Measure]:
    """Those for which some entry has a figure."""

    def values(name: str) -> list[float | None]:
        return [entry[name]["iqm"] if name in entry else None for entry in entries]

    shown = [measure for measure in SUMMARISED if any(value is not None for value in values(measure.name))]
    is_noisy_anyway = values("noisy_efficiency") == values("efficiency")
    return [measure for measure in shown if not (measure.name == "noisy_efficiency" and is_noisy_anyway)]


def title_of(ranking: Ranking) -> str:
    games = ranking["games"]
    beside = f", beside {ranking['beside']}" if ranking["beside"] else ""
    where = ", ".join(games) if len(games) <= 3 else f"{len(games)} games"
    return f"{ranking['reward_type'].capitalize()} rewards{beside}, on {where}"

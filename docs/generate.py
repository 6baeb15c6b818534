"""Writes the pages that come from the registry: one for each environment, their index, and the table of dilemmas.

python docs/generate.py            writes them
python docs/generate.py --check    exits with 1 if any is out of date
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

import coopetition_gym as cg
from coopetition_gym.analysis.episodes import Plan, episode_seeds, play_each
from coopetition_gym.analysis.references import SHARES, constant_returns
from coopetition_gym.catalogue.listing import abridged
from coopetition_gym.catalogue.sources import configure
from coopgym_core import plugins

DOCS = Path(__file__).parent
NOTICE = "<!-- Written by docs/generate.py. Edit that script or the environment, not this page. -->"
REWARD_TYPES = ("private", "integrated", "cooperative")
WEAK = 0.01

INDEX = """# Environments

Each page lists an environment's keywords, extras and infos, as `coopgym describe ID` does. [The model](../model.md) has
the formulas, and [Dilemmas](../dilemmas.md) says how strong each dilemma is. To filter this list:

```bash
coopgym list --category reciprocity --agents 2
coopgym list --topic free-riding
```
"""

DILEMMAS = """# How strong each dilemma is

A game is a dilemma if cooperating pays everyone and defecting pays the one who does it. These figures are for constant
investments, as shares of the endowment in steps of 1%, over whole episodes on seeds 0 to 99, with default keywords.

- **Best** is the common share with the highest mean return.
- **Cooperation gains** that much over everyone repeating the first round's [Nash equilibrium](equilibria.md) in private
  payoffs. Large gains are given as factors, and "collapse" means that such selfish play ends the episode early.
- **A defector gains** the most that the first or the last agent adds to its own return with a lower constant, while
  the others keep to the best share.

A dilemma is weak where either gain is under 1%, and there is none where either is nil. **Most of these dilemmas are
weak**: the hard part is often to find the cooperative level, not to resist leaving it. Cooperative rewards pay everyone
alike, so they remove the dilemma by design. Strategies that change over time can gain more than constants do, and
[`evaluate`](evaluation.md) searches some of them.
"""


def table(columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    header = list(columns)
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def environment_page(facts: dict[str, Any]) -> list[str]:
    sizes = ", ".join(f"{name} {size:,}" for name, size in facts["observation_sizes"].items())
    overview = (
        f"- Category: {facts['category']}. Topics: {', '.join(facts['topics'])}.\n"
        f"- Agents: {len(facts['agents'])}.\n- Observation sizes: {sizes}.\n"
    )
    keywords = [
        (f"`{name}`", f"`{abridged(each['value'])}`", each["about"]) for name, each in facts["keywords"].items()
    ]
    extras = [(f"`{name}`", ", ".join(each["views"]), each["about"]) for name, each in facts["extras"].items()]
    return [
        f"# {facts['id']}\n",
        facts["about"] + "\n",
        overview,
        "## Keywords\n",
        table(["Keyword", "Default", "Meaning"], keywords),
        *(["## Extras\n", table(["Extra", "Views", "Meaning"], extras)] if extras else []),
        "## Infos\n",
        table(["Info", "Meaning"], ((f"`{name}`", about) for name, about in facts["infos"].items())),
    ]


def index_page(everyone: list[dict[str, Any]]) -> list[str]:
    rows = [
        (f"[{each['id']}]({each['id']}.md)", each["category"], len(each["agents"]), each["about"].partition("\n")[0])
        for each in everyone
    ]
    return [INDEX, table(["Id", "Category", "Agents", "About"], rows)]


def dilemma(env_id: str, reward_type: str, selfish: list[float]) -> list[str]:
    environment = configure(env_id, {"reward_type": reward_type})
    endowments, seeds = environment.endowments, episode_seeds(100 if environment.is_stochastic() else 1)
    agents, common = range(len(endowments)), constant_returns(environment, seeds, SHARES, {})
    best = int(common.mean(axis=1).argmax())

    def defecting(agent: int) -> float:
        investments = np.tile(SHARES[best] * endowments, (best + 1, 1, 1))
        investments[:, 0, agent] = SHARES[: best + 1] * endowments[agent]
        returns = play_each(environment, seeds, {}, Plan(agents, investments)).returns[..., agent].mean(axis=1)
        return returns.max() / returns[-1] - 1

    apart = play_each(environment, seeds, {}, Plan(agents, np.array([[selfish]])))
    together, defector = common[best].mean() / apart.returns.mean() - 1, max(map(defecting, (0, agents[-1])))
    gain = f"×{together + 1:.1f}" if together > 0.995 else f"{together:z.1%}"
    gain += " (collapse)" * bool(apart.terminated.any())
    verdict = "none" if min(together, defector) < 0.0005 else "**weak**" if min(together, defector) < WEAK else "yes"
    return [env_id, f"{SHARES[best]:.0%}", gain, f"{defector:.1%}", verdict]


def dilemmas_page(ids: list[str]) -> list[str]:
    selfish = {env_id: cg.solve(env_id, max_steps=1)["nash"]["actions"] for env_id in ids}
    parts, columns = [DILEMMAS], ["Environment", "Best", "Cooperation gains", "A defector gains", "A dilemma?"]
    for reward_type in REWARD_TYPES:
        rows = [dilemma(env_id, reward_type, selfish[env_id]) for env_id in ids]
        clear, weak = (sum(row[-1] == verdict for row in rows) for verdict in ("yes", "**weak**"))
        count = (
            f"Of {len(rows)}, {clear} are clear dilemmas, {weak} are weak, and {len(rows) - clear - weak} are none.\n"
        )
        parts += [f"## {reward_type.capitalize()} rewards\n", count, table(columns, rows)]
    return parts


def pages() -> dict[Path, str]:
    built_in = next(plugin for plugin in plugins.installed() if plugin.name == "builtin").offers["environment"]
    everyone = [cg.describe(env_id) for env_id in built_in]
    sections = {DOCS / "environments" / f"{facts['id']}.md": environment_page(facts) for facts in everyone}
    sections[DOCS / "environments/README.md"] = index_page(everyone)
    sections[DOCS / "dilemmas.md"] = dilemmas_page(list(built_in))
    return {path: "\n".join([NOTICE + "\n", *parts]) for path, parts in sections.items()}


if __name__ == "__main__":
    written = pages()
    stale = [path for path, text in written.items() if not path.exists() or path.read_text("utf-8") != text]
    orphans = set((DOCS / "environments").glob("*.md")) - written.keys()
    if sys.argv[1:] == ["--check"]:
        sys.exit(f"Run docs/generate.py for {', '.join(map(str, [*stale, *orphans]))}" if stale or orphans else 0)
    for path in stale:
        path.parent.mkdir(exist_ok=True)
        path.write_text(written[path], "utf-8")
    for path in orphans:
        path.unlink()

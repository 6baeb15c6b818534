"""How much more do Samsung and Sony invest once synergy and mutual dependence count?"""

from coopetition_gym.analysis.equilibria import Opening
from coopetition_gym.cases.case import Case
from coopetition_gym.catalogue.sources import configure
from coopetition_gym.results import CaseFindings

ENV_ID = "SLCD-v0"
SYNERGY = {"logarithmic": 0.65, "power": 0.5}
DOCUMENTED_RISE_PERCENT = (15, 50)


def replay() -> CaseFindings:
    rows = []
    for value_spec, gamma in SYNERGY.items():
        apart, together = (
            Opening(configure(ENV_ID, {"trust_enabled": False, "value_spec": value_spec, "gamma": synergy}))
            for synergy in (0, gamma)
        )
        baseline, coopetitive = apart.equilibrium("payoffs")["actions"], together.equilibrium("utilities")["actions"]
        rows.append(
            {
                "value_spec": value_spec,
                "gamma": gamma,
                "baseline": baseline,
                "coopetitive": coopetitive,
                "rise_percent": 100 * (sum(coopetitive) / sum(baseline) - 1),
            }
        )
    low, high = DOCUMENTED_RISE_PERCENT
    return {
        "agents": list(configure(ENV_ID, {}).agent_names),
        "rows": rows,
        "documented_rise_percent": [low, high],
        "notes": [
            "Both are equilibria of one round with trust off. The baseline has private rewards and no synergy.",
            f"The authors document a rise in cooperation of {low}% to {high}%.",
        ],
    }


CASE = Case(
    title="Samsung and Sony: S-LCD, 2004-2011",
    env_id=ENV_ID,
    paper="TR-1 (arXiv:2510.18802)",
    authors_score="58/60",
    columns={
        "value_spec": "Value function",
        "gamma": "γ",
        "baseline": "Baseline",
        "coopetitive": "Coopetitive equilibrium",
        "rise_percent": "Rise, %",
    },
    replay=replay,
)

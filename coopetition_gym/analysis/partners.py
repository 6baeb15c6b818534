"""How a policy does among strangers, against the best reply that was found to each of them."""

from collections.abc import Sequence

from coopetition_gym.analysis.cache import cached
from coopetition_gym.analysis.crossplay import crossplay, seats_beside
from coopetition_gym.analysis.episodes import seeds_to_play
from coopetition_gym.analysis.exploitability import best_reply_search
from coopetition_gym.analysis.lineups import everyone_plays, roles_among, without_seat
from coopetition_gym.analysis.progress import Status
from coopetition_gym.analysis.statistics import mean_by_key
from coopetition_gym.policies.lookup import make_policy, scripted_policies
from coopetition_gym.results import Meeting, PartnerScore
from coopgym_core import Array, Environment, Policy

STEPS = 5


def held_out_partners(environment: Environment) -> dict[str, Policy]:
    """The strangers of the scorecard, by name: every scripted policy, and any that the game itself names."""
    own = {name: make_policy(source) for name, source in environment.held_out.items()}
    scripted = {str(policy): policy for policy in scripted_policies(environment)}
    return scripted | {name: policy for name, policy in own.items() if policy.suits(environment)}


def partner_scores(
    environment: Environment, seeds: Array, policies: Sequence[Policy], partners: dict[str, Policy], status: Status
) -> dict[str, PartnerScore]:
    """The results of one agent among each partner, as means over the policies."""
    table = crossplay(environment, seeds, policies, list(partners.values()), status)
    scores: dict[str, PartnerScore] = {}
    for (name, partner), entries in zip(partners.items(), zip(*table, strict=True), strict=True):
        if None in entries:
            continue
        status(f"Searching for the best reply to {name}")
        means: Meeting = mean_by_key(entries)
        seats = seats_beside(policies[0], partner, environment)
        roles = roles_among(seats, environment.describe())
        found = sum(len(role) * best_reply_return(environment, seeds, partner, role[0]) for role in roles) / len(seats)
        best = max(found, means["return"])
        scores[name] = {
            **means,
            "best_return": best,
            "share_of_best": means["return"] / best if best > 0 else None,
            "share_of_best_by_run": [entry["return"] / best if best > 0 else None for entry in entries],
        }
    return scores


def best_reply_return(environment: Environment, seeds: Array, partner: Policy, agent: int) -> float:
    """The agent's mean return with the best reply that was found to everyone else playing the partner."""

    def measure() -> float:
        others = without_seat(everyone_plays(partner, environment), agent)
        search = best_reply_search(environment, others, agent, STEPS).start().climb()
        return float(search.problem.values(search.best, seeds_to_play(environment, seeds, others))[0])

    return float(cached(measure, environment, "best reply", agent, seeds, policies=[partner]))

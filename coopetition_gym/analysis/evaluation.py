"""Says what a policy's returns mean."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coopetition_gym.analysis.crossplay import crossplay
from coopetition_gym.analysis.episodes import EVALUATION_EPISODES, episode_seeds, play
from coopetition_gym.analysis.exploitability import exploitability
from coopetition_gym.analysis.references import reference_points, scaled
from coopetition_gym.analysis.statistics import equality, estimate
from coopetition_gym.batch.seating import free_agents
from coopetition_gym.catalogue.sources import Source, configure
from coopetition_gym.policies.lookup import (
    PolicySource,
    pool_of,
    resolve_partners,
    scripted_policies,
    seat_in_order,
)
from coopetition_gym.policies.partners import usual_partners
from coopgym_core import InputError


def evaluate(
    env_id: Source,
    policy: PolicySource | Sequence[PolicySource],
    *,
    episodes: int = EVALUATION_EPISODES,
    first_seed: int = 0,
    brief: bool = False,
    partners: Any = None,
    **params: Any,
) -> dict[str, Any]:
    """Play the policy in every free seat, beside each scripted policy, and against deviations.

    `partners` take the other seats: by default, those that a run was trained beside.
    Several policies are taken as runs from different training seeds: figures are their means, and the intervals
    are across them. `brief` leaves out the partners and the deviations.
    """
    environment = configure(env_id, params)
    policies, seeds, settings = pool_of(policy), episode_seeds(episodes, first_seed), environment
    if len({each.name for each in policies}) > 1:
        raise InputError("Several policies count as runs of one method. To compare different ones, use tournament.")
    if partners is None:
        partners = usual_partners(policies[0])
        if len({repr(getattr(each, "training", {}).get("partners") or None) for each in policies}) > 1:
            raise InputError("These runs were trained beside different partners. Name the partners to score them with.")
    pools = resolve_partners(partners, environment)
    learners = free_agents(environment, pools)
    lineups = [{**seat_in_order(each, settings.n_agents), **pools} for each in policies]
    played = [play(environment, seeds, lineup) for lineup in lineups]
    means = _averaged([each.means() for each in played])
    references = reference_points(environment, seeds, pools)
    by_episode = np.array([each.returns[:, learners].mean(axis=1) for each in played])
    sample = by_episode[0] if len(played) == 1 else by_episode.mean(axis=1)
    returns = estimate(sample)
    result = {
        "env_id": environment.id,
        "params": environment.given(),
        "policies": list(map(str, policies)),
        "agents": list(settings.agent_names),
        "learners": learners,
        "episodes": episodes,
        **means,
        "fairness": equality(np.array(means["mean_payoff"])),
        "references": references,
        "score": scaled(float(sample.mean()), references, "random"),
        "gap_closed": scaled(float(sample.mean()), references, "constant_50"),
        "return_iqm": returns | {"across": "episodes" if len(played) == 1 else "runs"},
        "score_iqm": {key: None if at is None else scaled(at, references, "random") for key, at in returns.items()},
    }
    if not brief:
        scripted = scripted_policies(environment)
        by_partner = zip(*crossplay(environment, seeds, policies, scripted), strict=True)
        result["partners"] = dict(zip(map(str, scripted), map(_averaged, by_partner), strict=True))
        searches = [exploitability(environment, seeds, lineup, learners, scripted) for lineup in lineups]
        by_run = [search["lower_bound"] for search in searches]
        result["exploitability"] = searches[int(np.argmax(by_run))] | {"by_run": by_run}
    return result


def _averaged(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {key: np.mean([result[key] for result in results], axis=0).tolist() for key in results[0]}

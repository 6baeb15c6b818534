"""Times two games beside the same equations under `jax.jit`, after checking that both play the same rounds.

    pip install jax
    python benchmarks/against_jax.py

JAX gets its best case: float32, no checks of the actions, no infos, and the faster of two layouts of the batch.
"""

import itertools
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import coopetition_gym as cg
from coopgym_core import environment_class
from speed import random_actions, vector_step
from timing import BATCH, Call, print_table, seconds_per_call

State = dict[str, Any]
CHANGING = ("actions", "trust", "damage", "step", "sanction_levels", "reciprocity_effects", "next_averages", "memory")


def play_round(p: Any, first: State, state: State, chosen: Any) -> tuple[State, Any, Any]:
    """One game's next state, observation and rewards. It starts again from `first` when it ends."""
    eye, dependence = np.eye(p.n_agents), p.interdependence
    actions, trust, damage = jnp.clip(chosen, 0, p.endowments), state["trust"], state["damage"]
    signals = jnp.tanh(p.kappa * (actions - p.baselines))
    growth = p.lambda_plus * jnp.maximum(signals, 0) * jnp.maximum(0, 1 - damage - trust)
    violation = jnp.maximum(-signals, 0)
    erosion = p.lambda_minus * violation * trust * (1 + p.xi * dependence)
    trust = jnp.clip(trust + growth - erosion, 0, 1 - damage) * (1 - eye) + eye
    damage = (damage + p.mu_R * violation * (1 - damage) - p.delta_R * damage * (signals >= 0)) * (1 - eye)
    synergy = p.gamma * actions.prod() ** (1 / p.n_agents)
    payoffs = p.endowments - actions + p.theta * jnp.log1p(actions) + p.alpha * synergy
    new = {"actions": actions, "trust": trust, "damage": damage, "step": state["step"] + 1}

    rewards = 0
    if "memory" in state:  # These are GraduatedSanction's fines and reciprocity.
        shortfall, levels = jnp.maximum(p.baselines - actions, 0), state["sanction_levels"]
        raised, lowered = jnp.minimum(levels + 1, p.max_sanction_level), jnp.maximum(levels - p.forgiveness, 0)
        new["sanction_levels"] = jnp.where(shortfall > 0, raised, lowered)
        payoffs -= p.sanction_rate * new["sanction_levels"] * shortfall
        rewards = state["reciprocity_effects"] * actions
        sensitivity = p.lambda_R * (1 + p.omega * dependence) * p.rho_0 * dependence**p.eta
        responses = jnp.tanh(p.kappa_R * (actions - state["next_averages"]))
        new["reciprocity_effects"] = (trust * sensitivity * responses).sum(axis=1)
        new["memory"] = jnp.concatenate([state["memory"][:, 1:], actions[:, None]], axis=1)
        new["next_averages"] = new["memory"].mean(axis=1)
    rewards += payoffs + (jnp.minimum(trust, 1 - damage) * dependence * payoffs).sum(axis=1)

    mean_trust = (trust.sum() - p.n_agents) / (p.n_agents * (p.n_agents - 1))
    ended = (new["step"] >= p.max_steps) | (mean_trust < p.collapse_threshold)
    new = {name: jnp.where(ended, first[name], value) for name, value in new.items()}
    return new, observe(p, new), rewards


def observe(p: Any, state: State) -> Any:
    """The local view of each agent."""
    me = np.arange(p.n_agents)[:, None]
    everyone = (me + np.arange(p.n_agents)) % p.n_agents
    parts = [state["actions"][everyone]]
    for pairs in (state["trust"], state["damage"]):
        parts += [pairs[me, everyone], pairs[everyone, me]]
    parts += [p.interdependence[me, everyone], p.endowments[me], p.baselines[me], p.alpha[me]]
    parts.append(jnp.full(me.shape, state["step"] / p.max_steps))
    if "memory" in state:
        parts += [state[name][everyone] for name in ("reciprocity_effects", "next_averages", "sanction_levels")]
    return jnp.concatenate(parts, axis=1)


def jax_step(env_id: str, games_axis: int) -> Call:
    environment = environment_class(env_id).configure()
    fields = environment.describe().fields
    first = {name: jnp.array(fields[name].start[0], jnp.float32) for name in CHANGING if name in fields}
    batched = jax.vmap(partial(play_round, environment, first), in_axes=(games_axis, 0), out_axes=(games_axis, 0, 0))
    compiled = jax.jit(batched, donate_argnums=0)
    state = {name: jnp.repeat(jnp.expand_dims(value, games_axis), BATCH, games_axis) for name, value in first.items()}
    rounds = random_actions(environment.endowments, BATCH)
    actions = itertools.cycle([jnp.array(each) for each in rounds])

    def step() -> Any:
        nonlocal state
        state, *outputs = jax.block_until_ready(compiled(state, next(actions)))
        return outputs

    ours = cg.make_vector(env_id, BATCH)
    ours.reset(seed=0)
    for each in rounds[:5]:
        for theirs, expected in zip(step(), ours.step(each)[:2], strict=True):
            np.testing.assert_allclose(theirs, expected, rtol=1e-3, atol=1e-2)
    return step


def compare(env_id: str) -> list[object]:
    ours, *layouts = seconds_per_call(
        vector_step(env_id, cores=2), jax_step(env_id, 0), jax_step(env_id, -1), repeats=9
    )
    rates = [f"{BATCH / seconds / 1e6:#.3g}" for seconds in (ours, min(layouts))]
    return [env_id.removesuffix("-v0"), cg.make(env_id).n_agents, *rates, f"{min(layouts) / ours:.1f}"]


if __name__ == "__main__":
    columns = ["Environment", "Agents", "`make_vector`, M steps/s", f"JAX {jax.__version__}", "Ratio"]
    print_table(f"{BATCH:,} games", columns, map(compare, ["TrustDilemma-v0", "GraduatedSanction-v0"]))

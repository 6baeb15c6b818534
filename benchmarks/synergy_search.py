"""Compares ways of finding SynergySearch's γ: scripts, PPO with and without a memory, and MAML. It takes minutes."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

import coopetition_gym as cg
from coopetition_gym.analysis.episodes import episode_seeds, play
from coopetition_gym.analysis.measures import own_measures
from coopetition_gym.catalogue.sources import configure
from timing import print_table

GAME = configure("SynergySearch-v0", {"reward_type": "cooperative"})
MAML = Path(__file__).parents[1] / "examples" / "maml_ppo.py"
EPISODES, SEEDS, STEPS = 100, (100, 101, 102), 1_500_000
SCRIPTS = ("constant:0.5", "probe-then-exploit", "adaptive-probe", "thompson-sampling", "bayesian")
LEARNERS = {
    "PPO, blind to rewards": {"observation": "minimal", "share_parameters": True},
    "PPO": {"share_parameters": True},
    "recurrent PPO": {"share_parameters": True, "recurrent": True},
}


def measures_of(policy: Any) -> dict[str, Any]:
    seeds = episode_seeds(EPISODES)
    played = play(GAME, seeds, dict.fromkeys(range(2), (cg.make_policy(policy),)))
    return own_measures(GAME, seeds, [played], {}, replay_partners=True)


def trained(trainer: Any, options: dict[str, Any], seed: int) -> cg.TrainedPolicy:
    with tempfile.TemporaryDirectory() as folder:
        cg.train(GAME, trainer, options=options, steps=STEPS, seed=seed, out=folder)
        return cg.load_policy(folder)


@cg.one_torch_thread()
def adapted_to_each_episode(policy: Any) -> Any:
    """MAML's policy after it has practised on the γ of each test episode. It can play only those, in their order."""
    maml = runpy.run_path(str(MAML))
    options = maml["Options"](tasks=EPISODES)
    layers = zip(policy.actor.weights, policy.actor.biases, strict=True)
    stored = [torch.tensor(each, requires_grad=True) for weight, bias in layers for each in (weight, bias[:, None])]
    parameters = maml["copies"](stored, EPISODES)
    games = cg.adapt("vector", GAME, num_games=EPISODES * options.episodes)
    torch.manual_seed(0)
    for _ in range(options.adaptation_steps):
        parameters = maml["adapt"](parameters, maml["play"](games, parameters, np.arange(EPISODES), options), options)
    return cg.as_policy(lambda seen: maml["action_means"](parameters, torch.as_tensor(seen)), normalize=True)


def row(name: str, policies: list[Any]) -> list[str]:
    runs = [measures_of(policy) for policy in policies]
    mean = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
    returns = (f"{mean[key]:,.0f}" for key in ("high_gamma_return", "low_gamma_return"))
    return [name, *returns, f"{mean['inference_accuracy']:.0%}", ", ".join(f"{run['regret']:,.0f}" for run in runs)]


if __name__ == "__main__":
    rows = [row(name, [name]) for name in SCRIPTS]
    rows += [row(name, [trained("cleanrl", options, seed) for seed in SEEDS]) for name, options in LEARNERS.items()]
    maml_runs = [trained(MAML, {}, seed) for seed in SEEDS]
    rows += [row("MAML, as stored", maml_runs), row("MAML, adapted", list(map(adapted_to_each_episode, maml_runs)))]
    columns = ["Player", "Return, high γ", "Return, low γ", "Accuracy", "Regret, by seed"]
    print_table(f"SynergySearch under cooperative rewards, {EPISODES} episodes", columns, rows)

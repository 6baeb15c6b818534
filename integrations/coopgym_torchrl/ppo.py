"""IPPO and MAPPO from TorchRL's collector, modules and losses. Each agent learns from its own reward."""

import math
import warnings

import torch
from tensordict import TensorDict
from torchrl.collectors import Collector
from torchrl.modules import ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import coopetition_gym as cg
from coopgym_torchrl.checkpoints import load_tensors, tensors_of
from coopgym_torchrl.env import GamesEnv
from coopgym_torchrl.modules import VALUE, NoisyMeans, layers_of, make_actor, make_critic
from coopgym_torchrl.policy import as_policy
from coopgym_torchrl.specs import GROUP

AGENT_STEPS = 3_000_000  # The default length of training, over all games and agents.
ACTOR_FILE = "torchrl_actor.pt"
ADVANTAGE, VALUE_TARGET = (GROUP, "advantage"), (GROUP, "value_target")


@cg.one_torch_thread()
def train(job: cg.Job) -> cg.Networks:
    options, centralised = job.configure(cg.PPOOptions), job.algo == "mappo"
    steps_per_iteration = options.games_for(len(job.agents)) * options.rollout_steps
    if options.minibatches > steps_per_iteration:
        raise cg.InputError("minibatches cannot exceed num_games times rollout_steps.")
    env: GamesEnv = job.adapt(
        "torchrl",
        device=options.device,
        state=centralised,
        info_keys=(),
        **options.adapter_options(len(job.agents)),
    )
    env.set_seed(job.seed)
    torch.manual_seed(job.seed)
    means = NoisyMeans(env, options.hidden, options.share_parameters, options.initial_noise)
    actor, critic = make_actor(means), make_critic(env, options.hidden, options.share_parameters, centralised)
    loss = make_loss(actor[0] if any(means.levels) else actor, critic, options)  # It needs the module that draws.
    optimizer = torch.optim.Adam(loss.parameters(), eps=1e-5)

    def export() -> cg.Networks:
        return cg.Networks.from_layers(
            layers_of(means.perceptrons),
            output="tanh",
            observation=options.observation,
            history=options.history,
            levels=means.levels,
            stochastic=any(means.levels),
            original=as_policy(actor, env),
        )

    if state := job.restore():
        load_tensors(loss, state["networks"])
        optimizer.load_state_dict(state["optimizer"])
        env.resume(state["games"])
    iterations = math.ceil(job.start(default_steps=AGENT_STEPS // len(job.agents)) / steps_per_iteration)
    with warnings.catch_warnings():  # Some releases ask for an InitTracker, which only recurrent actors need.
        warnings.filterwarnings("ignore", "The env passed to Collector is missing transforms")
        collector = Collector(env, actor, frames_per_batch=steps_per_iteration)
    if state:
        torch.set_rng_state(state["torch_rng"])  # Building a collector draws from it.

    try:
        rollouts = iter(collector)
        for iteration in range(state["iterations"] if state else 0, iterations):
            progress = iteration / iterations
            means.noise = options.noise_at(progress)
            optimizer.param_groups[0]["lr"] = options.learning_rate * (1 - progress)
            rollout = next(rollouts)
            losses = update(loss, optimizer, rollout, options)
            job.report(
                (iteration + 1) * steps_per_iteration,
                policy_loss=losses["loss_objective"].item(),
                value_loss=losses["loss_critic"].item(),
                noise=None if all(means.levels) else means.noise,
            )
            if job.checkpoint_due():
                state = {
                    "iterations": iteration + 1,
                    "networks": tensors_of(loss),
                    "optimizer": optimizer.state_dict(),
                    "games": env.games.state_dict(),
                    "torch_rng": torch.get_rng_state(),
                }
                job.checkpoint(export(), state)
    finally:
        collector.shutdown()

    torch.save(actor.state_dict(), job.folder / ACTOR_FILE)
    return export()


def make_loss(actor: ProbabilisticActor, critic: torch.nn.Module, options: cg.PPOOptions) -> ClipPPOLoss:
    loss = ClipPPOLoss(actor, critic, clip_epsilon=options.clip, entropy_bonus=False, functional=False)
    in_group = {name: (GROUP, name) for name in ("reward", "done", "terminated")}
    loss.set_keys(
        action=actor.dist_sample_keys[0], value=VALUE, advantage=ADVANTAGE, value_target=VALUE_TARGET, **in_group
    )
    loss.make_value_estimator(
        ValueEstimators.GAE, gamma=options.discount, lmbda=options.gae_lambda, deactivate_vmap=True
    )
    return loss


def update(
    loss: ClipPPOLoss, optimizer: torch.optim.Optimizer, rollout: TensorDict, options: cg.PPOOptions
) -> TensorDict:
    """Learn from a rollout, and return the last losses."""
    with torch.no_grad():
        advantages = loss.value_estimator(rollout)[ADVANTAGE]
    rollout[ADVANTAGE] = (advantages - advantages.mean((0, 1))) / (advantages.std((0, 1), correction=0) + 1e-8)
    samples = rollout.exclude("next", "collector").reshape(-1)
    for _ in range(options.epochs):
        for part in torch.randperm(len(samples), device=samples.device).tensor_split(options.minibatches):
            losses = loss(samples[part])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            for network in (loss.actor_network, loss.critic_network):
                torch.nn.utils.clip_grad_norm_(network.parameters(), options.max_grad_norm)
            optimizer.step()
    return losses

"""IPPO and MAPPO from TorchRL's collector, modules and losses. Each agent learns from its own reward."""

import torch
from tensordict import TensorDict
from torchrl.collectors import Collector
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import coopetition_gym as cg
from coopetition_gym.training.ppo_options import PPOOptions
from coopgym_core import keyword
from coopgym_torchrl.centring import Centring
from coopgym_torchrl.env import GamesEnv
from coopgym_torchrl.modules import ACTION, VALUE, NoisyMeans, make_actor, make_critic
from coopgym_torchrl.specs import GROUP

AGENT_STEPS = 3_000_000  # The default length of training, over all games and agents.
CHECKPOINT = "torchrl_actor.pt"
ADVANTAGE, VALUE_TARGET = (GROUP, "advantage"), (GROUP, "value_target")


class Options(PPOOptions):
    share_parameters: bool = keyword("Whether all agents use one network.", False)


@cg.one_torch_thread()
def train(job: cg.Job) -> cg.Networks:
    options, centralised = job.configure(Options), job.algo == "mappo"
    num_games = options.games_for(len(job.agents))
    steps_per_iteration = num_games * options.rollout_steps
    if options.minibatches > steps_per_iteration:
        raise cg.InputError("minibatches cannot exceed num_games times rollout_steps.")
    env: GamesEnv = job.adapt(
        "torchrl",
        num_games=num_games,
        observation=options.observation,
        device=options.device,
        state=centralised,
        info_keys=["step", "true_returns"],
    )
    env.set_seed(job.seed)
    torch.manual_seed(job.seed)
    means = NoisyMeans(env, options.hidden, options.share_parameters, options.initial_noise)
    actor, critic = make_actor(means), make_critic(env, options.hidden, options.share_parameters, centralised)
    loss = make_loss(actor, critic, options)
    optimizer = torch.optim.Adam(loss.parameters(), eps=1e-5)
    centre = Centring(env.games.batch.environment.max_steps, options.discount, options.bootstrap)

    iterations = -(-job.start(default_steps=AGENT_STEPS // len(job.agents)) // steps_per_iteration)
    collector = Collector(env, actor, frames_per_batch=steps_per_iteration, auto_register_policy_transforms=False)
    try:
        rollouts = iter(collector)
        for iteration in range(iterations):
            progress = iteration / iterations
            means.noise = options.noise_at(progress)
            optimizer.param_groups[0]["lr"] = options.learning_rate * (1 - progress)
            rollout = next(rollouts)
            returns = rollout["next", "info", "true_returns"][rollout["next", "done"][..., 0]]
            losses = update(loss, optimizer, centre(rollout), options)
            job.report(
                (iteration + 1) * steps_per_iteration,
                mean_return=returns.mean().item() if len(returns) else None,
                policy_loss=losses["loss_objective"].item(),
                value_loss=losses["loss_critic"].item(),
                noise=means.noise,
            )
    finally:
        collector.shutdown()

    torch.save(actor.state_dict(), job.folder / CHECKPOINT)
    return means.as_networks(options.observation)


def make_loss(actor: torch.nn.Module, critic: torch.nn.Module, options: Options) -> ClipPPOLoss:
    loss = ClipPPOLoss(actor, critic, clip_epsilon=options.clip, entropy_bonus=False, functional=False)
    in_group = {name: (GROUP, name) for name in ("reward", "done", "terminated")}
    loss.set_keys(action=ACTION, value=VALUE, advantage=ADVANTAGE, value_target=VALUE_TARGET, **in_group)
    loss.make_value_estimator(
        ValueEstimators.GAE, gamma=options.discount, lmbda=options.gae_lambda, deactivate_vmap=True
    )
    return loss


def update(loss: ClipPPOLoss, optimizer: torch.optim.Optimizer, rollout: TensorDict, options: Options) -> TensorDict:
    """Learn from a rollout, and return the last losses."""
    with torch.no_grad():
        advantages = loss.value_estimator(rollout)[ADVANTAGE]
    rollout[ADVANTAGE] = (advantages - advantages.mean((0, 1))) / (advantages.std((0, 1), correction=0) + 1e-8)
    samples = rollout.exclude("next", "info", "collector").reshape(-1)
    for _ in range(options.epochs):
        for part in torch.randperm(len(samples), device=samples.device).tensor_split(options.minibatches):
            losses = loss(samples[part])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            for network in (loss.actor_network, loss.critic_network):
                torch.nn.utils.clip_grad_norm_(network.parameters(), options.max_grad_norm)
            optimizer.step()
    return losses

"""A team learns to work together, with a PPO loop of TorchRL's own parts: python examples/torchrl_ppo.py"""

import torch
from tensordict.nn import NormalParamExtractor, TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import InitTracker
from torchrl.modules import MultiAgentMLP, ProbabilisticActor, TanhNormal
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import coopetition_gym as cg

GAMES, ROUNDS, ITERATIONS = 128, 10, 20
KEYS = {name: ("agents", name) for name in ("action", "reward", "done", "terminated", "advantage", "value_target")}
OBSERVATION, LOC, SCALE, VALUE = (("agents", name) for name in ("observation", "loc", "scale", "state_value"))

env = cg.adapt("torchrl", "TeamProduction-v0", num_games=GAMES, max_steps=ROUNDS, reward_type="cooperative")
env = env.append_transform(InitTracker())  # Recent collectors warn without it.
env.set_seed(0)
torch.manual_seed(0)


def network(outputs: int) -> MultiAgentMLP:
    inputs = env.observation_spec[OBSERVATION].shape[-1]
    return MultiAgentMLP(inputs, outputs, env.n_agents, centralized=False, share_params=True, num_cells=[32, 32])


actor = ProbabilisticActor(
    TensorDictModule(torch.nn.Sequential(network(2), NormalParamExtractor()), [OBSERVATION], [LOC, SCALE]),
    in_keys=[LOC, SCALE],
    out_keys=[env.action_key],
    distribution_class=TanhNormal,
    return_log_prob=True,
)
critic = TensorDictModule(network(1), [OBSERVATION], [VALUE])
loss = ClipPPOLoss(actor, critic, entropy_bonus=False, normalize_advantage=True, normalize_advantage_exclude_dims=[-2])
loss.set_keys(value=VALUE, **KEYS)
loss.make_value_estimator(ValueEstimators.GAE, gamma=0.5, lmbda=0.8)
optimizer = torch.optim.Adam(loss.parameters(), lr=0.01)

frames = GAMES * ROUNDS
collector = Collector(env, actor, frames_per_batch=frames, total_frames=frames * ITERATIONS)
for iteration, rollout in enumerate(collector):
    with torch.no_grad():
        loss.value_estimator(rollout)
    for _ in range(3):
        losses = loss(rollout)
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"]).backward()
        optimizer.step()
    returns = rollout["next", "info", "true_returns"][rollout["next", "done"][..., 0]]
    print(f"Iteration {iteration + 1}: mean return {returns.mean():,.0f}")
collector.shutdown()

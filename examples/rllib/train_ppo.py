"""Trains a shared PPO policy with RLlib's own API, and prints trust, cooperation and the true return."""

from ray.rllib.algorithms.ppo import PPOConfig

from coopetition_gym.ray_cluster import ray_cluster
from coopgym_rllib.metrics import CoopetitionMetrics
from coopgym_rllib.policies import shared

config = (
    PPOConfig()
    .environment("coopgym_rllib:rllib/TeamProduction-v0", env_config={"reward_type": "cooperative", "bootstrap": False})
    .multi_agent(**shared())
    .callbacks(CoopetitionMetrics)
    .env_runners(num_env_runners=0, num_envs_per_env_runner=20)
    .rl_module(model_config={"fcnet_hiddens": [64, 64]})
    .training(gamma=0.9, lambda_=0.5, lr=1e-3, vf_clip_param=1e6, use_kl_loss=False)
    .training(train_batch_size_per_learner=2000, minibatch_size=500, num_epochs=3)
    .debugging(seed=0)
)

with ray_cluster():
    algorithm = config.build_algo()
    for iteration in range(1, 5):
        means = algorithm.train()["env_runners"]["coopetition"]
        print(
            f"iteration {iteration}: return {means['true_return_mean']:,.0f}, "
            f"trust {means['mean_trust']:.2f}, cooperation {means['cooperation_rate']:.2f}"
        )
    algorithm.stop()

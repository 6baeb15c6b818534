"""A team learns to work together, with one PPO policy for all its members: python examples/sb3_ppo.py"""

import numpy as np
from stable_baselines3 import PPO

import coopetition_gym as cg

env = cg.adapt("sb3", "TeamProduction-v0", num_games=64, max_steps=10, reward_type="cooperative")
model = PPO("MlpPolicy", env, n_steps=10, batch_size=640, n_epochs=3, learning_rate=0.003, gamma=0.5, seed=0)

for _ in range(5):
    model.learn(10_000, reset_num_timesteps=False)
    mean_return = np.mean([episode["r"] for episode in model.ep_info_buffer])
    print(f"{model.num_timesteps:,} agent steps: mean return {mean_return:,.0f}")

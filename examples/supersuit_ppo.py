"""SB3's PPO on stacked frames with an agent indicator, in two processes: python examples/supersuit_ppo.py"""

from functools import partial

import numpy as np
import supersuit
from stable_baselines3 import PPO

import coopetition_gym as cg

if __name__ == "__main__":
    wrappers = [partial(supersuit.frame_stack_v1, stack_size=2), supersuit.agent_indicator_v0]
    settings = {"max_steps": 10, "reward_type": "cooperative"}
    env = cg.adapt("supersuit", "TeamProduction-v0", num_games=16, num_cpus=2, wrappers=wrappers, **settings)
    model = PPO("MlpPolicy", env, n_steps=20, batch_size=320, n_epochs=3, learning_rate=0.003, gamma=0.5, seed=0)

    for _ in range(5):
        model.learn(5_000, reset_num_timesteps=False)
        mean_return = np.mean([episode["r"] for episode in model.ep_info_buffer])
        print(f"{model.num_timesteps:,} agent steps: mean return {mean_return:,.0f}")
    env.close()

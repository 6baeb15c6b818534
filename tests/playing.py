"""Helpers that play scripts."""

import numpy as np

import coopetition_gym as cg

EVERY_ID = cg.list_environments()


def episode(env_id, script, seed=0, **params):
    """The returns, and the info of each round. `script` is the actions, or a function of the rounds played."""
    env = cg.make(env_id, **params)
    infos, returns, ended = [env.reset(seed=seed)[1]], 0, False
    while not ended:
        _, rewards, terminated, truncated, info = env.step(script(len(infos) - 1) if callable(script) else script)
        returns, ended = returns + rewards, terminated or truncated
        infos.append(info)
    return returns, infos


def batch_returns(env_id, actions, seeds=None, **params):
    """The returns of one episode for each row of constant actions."""
    actions = np.array(actions, float)
    games = cg.make_vector(env_id, len(actions), **params)
    games.reset(seed=[0] * len(actions) if seeds is None else seeds)
    returns, alive = 0, np.ones(len(actions), bool)
    while alive.any():
        _, rewards, terminated, truncated, _ = games.step(actions)
        returns = returns + rewards * alive[:, None]
        alive &= ~(terminated | truncated)
    return returns


def middling(space):
    return space.low + 0.6 * (space.high - space.low)

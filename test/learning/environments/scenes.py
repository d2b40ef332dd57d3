"""Scenarios and policies that the environments' tests share."""

import warnings

import numpy as np
from gymnasium.utils.env_checker import check_env

MODELS = ["unicycle", "holonomic", "bicycle", "drone"]
ROOM = [[[-5, -5], [5, -5], [5, 5], [-5, 5], [-5, -5]], [[0, 1.5], [0, 5]]]


def check(env):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*symmetric and normalized")  # the bounds are physical
        check_env(env.unwrapped)


def room(**keys):
    """A learner with no goal of its own among walls, and others that drive themselves."""
    learner = {"name": "robot_0", "x": -2, "y": -2, **keys}
    return {"dt": 0.1, "walls": ROOM, "agents": [learner], "crowds": [{"count": 3}]}


def head_for_the_goal(seen):
    """A twist (v, omega), from the goal in the learner's frame."""
    bearing = np.arctan2(seen[..., 1], seen[..., 0])
    return np.stack([np.maximum(np.cos(bearing), 0.3), 3 * bearing], axis=-1)


def mean_return(envs, policy, seed=0):
    """Of each environment's first episode."""
    seen, _ = envs.reset(seed=seed)
    total, live = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    while live.any():
        seen, reward, terminated, truncated, _ = envs.step(policy(seen))
        total += reward * live
        live &= ~(terminated | truncated)
    return total.mean()

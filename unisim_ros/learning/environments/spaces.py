"""An arena as Gymnasium and PettingZoo describe it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from unisim_ros.engine import checks
from unisim_ros.engine.arithmetic import Floats
from unisim_ros.engine.inputs import InputError
from unisim_ros.learning.environments.arena import LARGEST_OBSERVATION, Arena, Source, read_scenario
from unisim_ros.learning.environments.goals import ReachGoal
from unisim_ros.learning.environments.task import Measures, Task


def make_arena(
    source: Source,
    task: Task | None,
    agents: Sequence[str | int] | slice,
    worlds: int | None,
    **options: Any,
) -> Arena:
    scenario = read_scenario(source)
    return Arena(scenario, ReachGoal() if task is None else task, agents, worlds, **options)


def observation_space(arena: Arena) -> Box:
    return Box(-LARGEST_OBSERVATION, LARGEST_OBSERVATION, arena.observation_shape, np.float32)


def action_space(arena: Arena, learner: int = 0) -> Box:
    low, high = arena.bounds[learner]
    return Box(low.astype(np.float32), high.astype(np.float32), dtype=np.float32)


def read_action(given: ArrayLike, space: Any, name: str) -> Floats:
    """It may lie outside the bounds, since the kernels clamp it."""
    action = checks.floats(given, name)
    if action.shape != space.shape:
        raise InputError(f"{name} must have the shape {space.shape}, got {action.shape}")
    return action


def info_of(info: Measures, learner: int = 0) -> dict[str, Any]:
    """That of one learner in a single world, with Python's own numbers."""
    return {name: values[0, learner].tolist() for name, values in info.items()}

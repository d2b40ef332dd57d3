"""The handler of goals, which also tells the dispatcher that the user has taken over."""

from __future__ import annotations

import numpy as np

from unisim_ros.engine import inputs
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.tasks.records import GoalUse, Override
from unisim_ros.engine.world import handlers
from unisim_ros.engine.world.world import World


def apply_goal(change: inputs.Goal | inputs.ClearGoal, world: World) -> None:
    indices = world.indices_of(change.id, change.world) if world.agents.has("task") else None
    marks = {} if indices is None else _marks(world, indices)
    if isinstance(change, inputs.Goal):
        handlers.apply_goal(change, world)
    else:
        handlers.apply_clear_goal(change, world)
    if marks:
        world.write(indices, **marks)


def _marks(world: World, indices: Ints) -> Table:
    """A user who answers `goal_reached` at once is quicker than the dispatcher's next look."""
    held, use, earlier = (
        world.read_at(f"task.{name}", indices) for name in ("held", "goal_use", "overridden")
    )
    arrived = world.read_at("arrived_at", indices) <= world.age
    how = np.where(arrived, Override.OVERRIDDEN_ON_ARRIVAL, Override.OVERRIDDEN_ON_THE_WAY)
    return {
        "task.held": held | (arrived & (use == GoalUse.BERTH)),
        "task.goal_use": np.full(len(indices), GoalUse.PLAIN_GOAL),
        "task.overridden": np.where(earlier, earlier, how),
    }

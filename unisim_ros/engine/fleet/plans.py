"""Reads one robot's share of the fleet's plan."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.common.enums import NOBODY, WALL
from unisim_ros.engine.world.world import World


class FleetPlan(NamedTuple):
    """What the fleet's planner has in mind for a robot, as of its last round."""

    path: Floats  # (points, 2), in the frame `map`: from the robot to where it is going
    granted: float  # the metres of it that it may drive now
    waits_for: int | None  # the id of the agent that holds it up; -1 is a closed door
    unreachable: bool  # if so, the path ends as near to its goal as it can get


def plan_of(world: World, id: int, index: int) -> FleetPlan | None:
    """That of an agent in the world at this index; None until the fleet has taken it in."""
    world.indices_of(id, index)  # refuses an unknown agent or world
    if (planner := world.stepper.fleet) is None:
        return None
    robots, steps = planner.save(index, int(id))
    if not len(robots):
        return None
    robot, moves = robots[0], steps["order"] >= 0
    route = steps[:0] if robot["off_route"] else steps[~moves][::-1]
    ahead = np.concatenate((steps[moves], route))
    path = np.column_stack([np.append(robot[f"at_{axis}"], ahead[axis]) for axis in "xy"])
    other = WALL if robot["waits_for"] < NOBODY else int(robot["waits_for"])
    waits = other == WALL or world.agents.contains([other])[0]
    return FleetPlan(
        path, float(robot["granted"]), other if waits else None, bool(robot["barrier"])
    )

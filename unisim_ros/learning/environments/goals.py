"""The task of reaching a goal without a collision."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from unisim_ros.backends import layout
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints, Purpose, sincos, uniform
from unisim_ros.learning.environments import observations
from unisim_ros.learning.environments.arena import Arena
from unisim_ros.learning.environments.task import Measures, Task, Transition
from unisim_ros.scenario.validation.clearance import Obstacles

_WALKS, _LEGS, _STRIDES, _FIRST_DRAW = (
    layout.CONSTANTS[name] for name in ("WALKS", "WALK_LEGS", "LEG_STRIDES", "FIRST_WALK_DRAW")
)


@dataclass
class ReachGoal(Task):
    progress: float = 1.0  # for each metre nearer to the goal
    arrival: float = 10.0
    collision: float = -10.0
    time: float = -0.1  # for each second
    time_limit: float = 30.0
    neighbours: int = 4
    sight: float = 10.0  # m
    goal_walk: float = 9.0  # m, the longest way to a goal that is drawn

    def __post_init__(self) -> None:
        for name in ("progress", "arrival", "collision", "time"):
            checks.number(getattr(self, name), name)
        checks.whole(self.neighbours, "neighbours", 0, observations.MAX_NEIGHBOURS)
        checks.positive(self.sight, "sight")
        checks.positive(self.goal_walk, "goal_walk")

    def begin(self, arena: Arena, worlds: Ints) -> None:
        rows, learners = np.nonzero(np.isnan(arena.own(arena.sim.state.goal_x)[worlds]))
        if len(rows):
            goals = _walked(arena, worlds[rows], learners, self.goal_walk)
            for world, id, goal in zip(worlds[rows].tolist(), arena.ids[learners].tolist(), goals):
                arena.sim.set_goal(id, goal, world)

    def way(self, arena: Arena) -> tuple[Floats, Floats, Floats]:
        """To the goal, which is at the height where the learner starts, in the frame `map`."""
        state, own = arena.sim.state, arena.own
        up = arena.sim.agents.z[arena.places] - own(state.z)
        return own(state.goal_x) - own(state.x), own(state.goal_y) - own(state.y), up

    def measure(self, arena: Arena) -> Measures:
        x, y, z = self.way(arena)
        distance = np.sqrt(x * x + y * y + z * z)
        tolerance = arena.own(arena.sim.parameter("goal_tolerance"))
        return {"distance": distance, "arrived": distance <= tolerance}

    def observe(self, arena: Arena) -> ArrayLike:
        x, y, z = self.way(arena)
        goal = np.stack([*observations.turned(x, y, -arena.own(arena.sim.state.theta)), z], axis=-1)
        others = observations.neighbours(arena, self.neighbours, self.sight)
        return np.concatenate(
            [goal, observations.motion(arena), others, observations.lidar(arena)], axis=-1
        )

    def reward(self, step: Transition) -> ArrayLike:
        # A trigger may clear a goal, which leaves no distance.
        nearer = np.nan_to_num(step.before["distance"] - step.after["distance"])
        failed = step.collided | step.diverged
        ending = np.where(failed, self.collision, self.arrival * step.after["arrived"])
        return self.progress * nearer + self.time * step.arena.dt + ending

    def terminated(self, step: Transition) -> ArrayLike:
        return step.collided | step.diverged | step.after["arrived"]


def _walked(arena: Arena, worlds: Ints, learners: Ints, length: float) -> Floats:
    """(n, 2): the ends of random walks that stop short of any wall, and so can be reached."""
    sim, stride = arena.sim, length / (_LEGS * _STRIDES)
    keys = (arena.ids[learners], arena.first_world + worlds, sim.episodes[worlds])
    id, world, episode = (key[:, None, None] for key in keys)
    draws = _FIRST_DRAW + np.arange(_WALKS * _LEGS).reshape(_WALKS, _LEGS)
    turns = uniform(sim.scenario.seed, Purpose.GOAL, id, draws, world, episode) - 0.5
    turns[..., 0] *= 2  # the first leg goes any way, and the others turn by up to a right angle
    sin, cos = sincos(math.pi * np.cumsum(turns, axis=-1))
    ways = np.cumsum(np.repeat(np.stack([cos, sin]) * stride, _STRIDES, axis=-1), axis=-1)
    start = np.stack([arena.own(axis)[worlds, learners] for axis in (sim.state.x, sim.state.y)])
    x, y = start[..., None, None] + ways

    # A disc as wide as a stride cannot step over a wall.
    radius = np.maximum(arena.own(sim.parameter("radius"))[worlds, learners], stride / 2)
    radii = np.broadcast_to(radius[:, None, None], x.shape)
    yaw = sincos(sim.scenario.map.origin[2] if sim.scenario.map else 0.0)
    obstacles = Obstacles(sim.scenario.map, sim.scenario.walls, (float(yaw[0]), float(yaw[1])))
    touching = obstacles.touch_discs(x.ravel(), y.ravel(), radii.ravel()).reshape(x.shape)
    ways[:, np.logical_or.accumulate(touching, axis=-1)] = 0

    # The first walk that gets a third of its length away, or else the one that gets farthest.
    reach = np.square(ways).sum(axis=0)
    walk = np.minimum(reach.max(axis=-1), (length / 3) ** 2).argmax(axis=-1)
    each = np.arange(len(worlds))
    return (start + ways[:, each, walk, reach[each, walk].argmax(axis=-1)]).T

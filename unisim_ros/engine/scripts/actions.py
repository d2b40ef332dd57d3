"""A trigger's actions, as ordinary inputs."""

from __future__ import annotations

from unisim_ros.engine import inputs
from unisim_ros.engine.codes import NOBODY
from unisim_ros.engine.inputs import Input, InputError
from unisim_ros.engine.scripts.inputs import Steer
from unisim_ros.engine.world import World
from unisim_ros.scenario import AgentSpec
from unisim_ros.scenario.actions import Action

# These change who is there, and the worlds of a batch all have the same agents.
FOR_ONE_WORLD = ("spawn", "delete", "obstacle")


def input_for(action: Action, world: World, who: int, place: int) -> Input:
    """`who` met the condition, in the world at `place`."""
    where = None if world.batch.single else place
    x, y = action.at or (0.0, 0.0)
    speed = action.speed or 0.0
    if isinstance(action.agent, AgentSpec):
        return inputs.Spawn(action.agent)
    id = who if action.agent is None else world.roster.id_of(action.agent)
    if id == NOBODY:
        raise InputError("the condition was met by no agent")
    match action.action:
        case "command":
            return Steer([id], [place], [(speed, action.omega or 0.0)])
        case "goal":
            return inputs.Goal(id, x, y, where)
        case "teleport":
            return inputs.Teleport(id, x, y, action.theta or 0.0, speed, world=where)
        case "delete":
            return inputs.Delete(id)
    raise InputError(f"this fleet cannot {action.action}")

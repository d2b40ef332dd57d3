"""Turns a trigger's actions into inputs."""

from __future__ import annotations

from unisim_ros.engine import inputs
from unisim_ros.engine.common.enums import NOBODY
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.doors.inputs import SetDoor
from unisim_ros.engine.faults import inputs as faults
from unisim_ros.engine.inputs import Input
from unisim_ros.engine.racing.inputs import Obstacle, PitStop, Rain
from unisim_ros.engine.roads.inputs import Brake, ChangeLane, SetSpeed
from unisim_ros.engine.scripts.inputs import Steer
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import AgentSpec, Scenario
from unisim_ros.scenario.schema.actions import FAULTS, Action

# These change who is there, and the worlds of a batch all have the same agents.
FOR_ONE_WORLD = ("spawn", "delete", "obstacle")


def input_for(action: Action, world: World, who: int, index: int) -> Input:
    """The input for an action. The agent `who` met the condition in the world at `index`."""
    where = None if world.batch.single else index
    x, y = action.at or (0.0, 0.0)
    speed = action.speed or 0.0
    if isinstance(action.agent, AgentSpec):
        return inputs.Spawn(action.agent)
    if action.action == "rain":
        return Rain(action.intensity or 0.0, where)
    if action.door:
        return SetDoor(action.door, action.action == "open_door", where)
    if action.action == "obstacle":
        return _obstacle(action, world.scene.scenario)
    id = who if action.agent is None else world.agents.id_of(action.agent)
    if id == NOBODY:
        raise InputError("the condition was met by no agent")
    if action.action in FAULTS:
        return fault_for(action, id, where)
    match action.action:
        case "change_lane":
            return ChangeLane(
                id, 1 if action.direction == "left" else -1, bool(action.force), where
            )
        case "set_speed":
            return SetSpeed(id, speed, where)
        case "brake":
            return Brake(id, action.deceleration or 0.0, speed, where)
        case "command":
            return Steer([id], [index], [(speed, action.omega or 0.0)])
        case "goal":
            return inputs.Goal(id, x, y, where)
        case "teleport":
            return inputs.Teleport(id, x, y, action.theta or 0.0, speed, world=where)
        case "pit_stop":
            return PitStop(id, action.seconds or 0.0, where)
        case _:
            return inputs.Delete(id)


def fault_for(action: Action, id: int, world: int | None = None) -> faults.FaultInput:
    """The input for an action that is one of `FAULTS`."""
    sensor, delay = action.sensor or "", action.delay or 0.0
    match action.action:
        case "drop_sensor":
            return faults.DropSensor(id, sensor, action.seconds, world)
        case "delay_sensor":
            return faults.DelaySensor(id, sensor, delay, action.seconds, world)
        case "slip_wheels":
            return faults.SlipWheels(id, action.slip or 0.0, action.seconds, world)
        case "delay_commands":
            return faults.DelayCommands(id, delay, action.seconds, world)
        case _:
            return faults.ClearFaults(id, action.sensor, world)


def _obstacle(action: Action, scenario: Scenario) -> Obstacle:
    radius = action.radius or scenario.defaults.scale or 1.0
    if action.at or not scenario.track:
        return Obstacle(*(action.at or (0.0, 0.0)), radius)
    line = scenario.track.line
    x, y = line.at([(action.lap_share or 0.0) * line.length]).beside(action.offset or 0.0)
    return Obstacle(x.item(), y.item(), radius)

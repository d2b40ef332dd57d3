"""The handler of `SetDoor`, and the doors that wait to close."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints, sincos
from unisim_ros.engine.common.enums import EventKind
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.doors.inputs import SetDoor
from unisim_ros.engine.maps.zones import DoorState
from unisim_ros.engine.world.event_log import PendingEvent
from unisim_ros.engine.world.world import World
from unisim_ros.scenario.parsing.errors import suggestion

LEAST_GAP = 0.02  # m that a door leaves to a body at rest


def apply_set_door(change: SetDoor, world: World) -> None:
    names = [door.name for door in world.scene.scenario.doors]
    if not isinstance(change.door, str) or change.door not in names:
        raise InputError(
            f"there is no door named {change.door!r}{suggestion(str(change.door), names)}"
        )
    checks.flag(change.open, "open")
    at, states = (world.batch.indices(change.world), names.index(change.door)), world.door_states()
    states[at] = DoorState.OPEN if change.open else np.maximum(states[at], DoorState.CLOSING)
    _settle(world, states)


def close_waiting_doors(world: World) -> bool:
    """Closes those that have become clear. True if some wait, and need a look at each step."""
    if not (world.batch.has_host_columns and "doors" in world.batch.columns):
        return False
    states = world.door_states()
    if (states == DoorState.CLOSING).any():
        _settle(world, states)
    return bool((states == DoorState.CLOSING).any())


def _settle(world: World, states: Ints) -> None:
    ends, was_closed = world.scene.zones.door_ends, world.closed_doors()
    waiting = states == DoorState.CLOSING
    for door in np.flatnonzero(waiting.any(axis=0)):
        states[waiting[:, door] & ~_occupied(world, ends[door]), door] = DoorState.CLOSED
    world.set_door_states(states)
    changed = (states == DoorState.CLOSED) != was_closed
    if len(indices := np.flatnonzero(changed.any(axis=1).repeat(len(world.agents)))):
        for feature in world.agents.features:
            feature.on_doors(world, indices)
    for index, number in np.argwhere(changed).tolist():
        kind = EventKind.DOOR_OPENED if was_closed[index, number] else EventKind.DOOR_CLOSED
        x, y = ends[number].mean(axis=0).tolist()
        event = PendingEvent(x=x, y=y, kind=int(kind), value=float(number), world=index)
        world.pending_events.append(event)


def _occupied(world: World, door: Floats) -> NDArray[np.bool_]:
    """(worlds,): whether a body touches the door's line, or could before it has come to rest."""
    speed, radius = world.accelerations.speed(), world.read("radius")
    delay = world.dt + world.read("command_latency")
    braking = speed * speed / (2 * np.maximum(world.read("max_accel"), 1e-9))
    reach = LEAST_GAP + speed * delay + braking
    start = door[0] - np.stack((world.read("x"), world.read("y")), axis=-1)
    along = door[1] - door[0]
    share = np.clip(-(start * along).sum(axis=-1) / (along * along).sum(), 0, 1)
    near = np.square(start + share[..., None] * along).sum(axis=-1) <= np.square(radius + reach)
    shaped = np.argwhere(near & (world.read("corner_count") > 0))
    if len(shaped):
        (sin, cos), turning = sincos(world.read("theta")), np.abs(world.read("omega"))
        stopping = delay + turning / (2 * np.maximum(world.read("max_ang_accel"), 1e-9))
        reach = reach + radius * turning * stopping
        for at in map(tuple, shaped.tolist()):
            x, y = np.array([start[at], start[at] + along]).T
            seen = np.column_stack((cos[at] * x + sin[at] * y, cos[at] * y - sin[at] * x))
            corners = np.array(world.agents.spec(int(world.agents.ids[at[1]])).footprint)
            near[at] = _meets_box(seen, corners.min(0) - reach[at], corners.max(0) + reach[at])
    return np.asarray(near.any(axis=1))


def _meets_box(segment: Floats, low: Floats, high: Floats) -> bool:
    """By the separating axes: those of the box, and the segment's normal."""
    normal = (segment[1] - segment[0])[::-1] * (1, -1)
    offset = abs((normal * ((low + high) / 2 - segment[0])).sum())
    overlaps = (segment.min(axis=0) <= high) & (segment.max(axis=0) >= low)
    return bool(overlaps.all() and offset <= (abs(normal) * (high - low) / 2).sum())

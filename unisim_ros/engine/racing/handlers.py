"""The handlers of the inputs for rain, obstacles and pit stops."""

from __future__ import annotations

from unisim_ros.engine.common import checks
from unisim_ros.engine.common.enums import EventKind
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.inputs import Spawn
from unisim_ros.engine.racing.inputs import OBSTACLE_PREFIX, Obstacle, PitStop, Rain
from unisim_ros.engine.world.event_log import PendingEvent
from unisim_ros.engine.world.handlers import apply_spawn
from unisim_ros.engine.world.world import World
from unisim_ros.scenario.parsing.values import LEAST_POSITIVE
from unisim_ros.scenario.schema.agents import read_agent


def apply_rain(change: Rain, world: World) -> None:
    intensity, worlds = (
        checks.number(change.intensity, "intensity"),
        world.batch.indices(change.world),
    )
    if not 0 <= intensity <= 1:
        raise InputError(f"intensity must be from 0 to 1, got {change.intensity}")
    world.write_worlds(worlds, rain=intensity)
    world.pending_events += [
        PendingEvent(kind=int(EventKind.RAIN), value=intensity, world=k) for k in worlds.tolist()
    ]


def apply_obstacle(change: Obstacle, world: World) -> int:
    x, y, id = checks.number(change.x, "x"), checks.number(change.y, "y"), world.agents.next_id
    radius = max(checks.positive(change.radius, "radius"), LEAST_POSITIVE)
    keys = {"name": f"{OBSTACLE_PREFIX}{id}", "x": x, "y": y, "radius": radius, "topics": False}
    apply_spawn(Spawn(read_agent({**keys, "max_speed": 0, "max_ang_vel": 0}, {})), world)
    world.pending_events += [
        PendingEvent(a=id, x=x, y=y, kind=int(EventKind.OBSTACLE), value=radius, world=k)
        for k in range(world.batch.count)
    ]
    return id


def apply_pit_stop(change: PitStop, world: World) -> None:
    indices = world.indices_of(change.id, change.world)
    seconds = checks.positive(change.seconds, "seconds")
    spec, name = world.agents.spec(change.id), world.agents.name_of(change.id)
    if spec.racer is None:
        raise InputError(f"{name} cannot make a pit stop, since it is not in a race")
    if spec.driver != "racer" and spec.dynamics is None:
        raise InputError(f"{name} needs driver: racer or dynamics to be driven to a pit stop")
    world.write(indices, **{"race.pit": seconds, "race.pit_seconds": seconds})
    x, y = (world.read_at(axis, indices).tolist() for axis in "xy")
    world.pending_events += [
        PendingEvent(
            a=int(change.id), x=px, y=py, kind=int(EventKind.PIT_STOP), value=seconds, world=k
        )
        for px, py, k in zip(x, y, world.batch.indices(change.world).tolist())
    ]

"""Lists the agents that will not arrive as things stand, and says why. All reports read this."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.enums import NOBODY, WALL, Cause
from unisim_ros.engine.world.world import World

MOST_TOLD = 5

FIRST_DOOR = layout.CONSTANTS["FIRST_DOOR"]


class Trouble(NamedTuple):
    """The state that a `goal_unreachable` or `stuck` event has announced, while it lasts."""

    id: int
    name: str
    kind: str  # goal_unreachable or stuck
    cause: str  # as in the event
    blocker: int  # the id of the body in its way; -1 is a wall, and -2 nothing
    x: float  # the goal, or where it is stuck
    y: float
    reason: str  # in words, without its name
    world: int | None

    @property
    def summary(self) -> str:
        """For a label beside the agent."""
        return f"{self.kind.replace('_', ' ')}: {self.reason}"

    def __str__(self) -> str:
        who = self.name if self.world is None else f"{self.name} in world {self.world}"
        verb = "is stuck" if self.kind == "stuck" else "cannot reach its goal"
        return f"{who} {verb} at ({self.x:.2f}, {self.y:.2f}): {self.reason}"


def describe_troubles(troubles: Sequence[Trouble]) -> list[str]:
    """A sentence for each of the first few, and one that counts the rest."""
    rest = len(troubles) - MOST_TOLD
    return [*map(str, troubles[:MOST_TOLD]), *[f"and {rest:,} more"] * (rest > 0)]


def barriers(world: World) -> Ints:
    """Flat: the `Cause` for which each agent's goal is unreachable. It changes no state."""
    settled = world.goals_checked or world.stepper.navigation is None
    if settled or world.read("progress.checked").all():
        return world.read("progress.barrier").reshape(-1)
    return world.stepper.along_routes(Launch("check_goals"), "scratch.barrier")


def list_troubles(world: World) -> list[Trouble]:
    """By world and id. An agent whose goal is unreachable is not also listed as stuck."""
    if not world.agents.has("progress"):
        return []
    barred, causes = barriers(world), world.read("progress.cause").reshape(-1)
    if not (barred.any() or causes.any()):
        return []
    under_way = world.read("arrived_at").reshape(-1) > world.age
    watched = world.read("progress.moved_at").reshape(-1) > 0
    first = np.flatnonzero(under_way & (barred > 0))
    second = np.flatnonzero(under_way & watched & (barred == 0) & (causes > 0))
    troubles = [*unreachable(world, first, barred[first]), *_stuck(world, second, causes[second])]
    return sorted(troubles, key=lambda each: (each.world or 0, each.id))


def unreachable(world: World, indices: Ints, causes: Ints) -> list[Trouble]:
    return [
        Trouble(
            id,
            name,
            "goal_unreachable",
            cause,
            NOBODY,
            x,
            y,
            _barrier(world, cause, id, x, y),
            where,
        )
        for id, name, where, cause, x, y in _rows(world, indices, causes, "goal_x", "goal_y")
    ]


def _barrier(world: World, cause: str, id: int, x: float, y: float) -> str:
    zones = world.scene.zones
    if cause == "kept_out":
        zone = zones.name_at((x, y), world.agents.spec(id).radius) or "a keep-out zone"
        return f"inside {zone}, or too near it"
    if cause == "in_wall":
        off_map = world.scene.scenario._obstacles.off_map(np.array([x]), np.array([y]))
        return "off the map" if off_map[0] else "inside a wall, or too near one"
    return "shut off by walls" + " or zones" * bool(zones.names)


def _stuck(world: World, indices: Ints, causes: Ints) -> list[Trouble]:
    causes = np.where(
        world.read_at("progress.blocker", indices) > FIRST_DOOR, causes, Cause.CLOSED_DOOR
    )
    rows = _rows(world, indices, causes, "x", "y", "progress.blocker")
    return [
        Trouble(
            id,
            name,
            "stuck",
            cause,
            blocker if blocker > FIRST_DOOR else WALL,
            x,
            y,
            _reason(world, cause, blocker),
            where,
        )
        for id, name, where, cause, x, y, blocker in rows
    ]


def _reason(world: World, cause: str, blocker: int) -> str:
    if blocker <= FIRST_DOOR:
        return f"the door {world.scene.scenario.doors[FIRST_DOOR - blocker].name} is closed"
    body = "a wall" if blocker == WALL else world.agents.name_of(blocker)
    if cause == "circling":
        return "it moves without getting nearer" + f", near {body}" * (blocker != NOBODY)
    return "it stands with nothing in its way" if blocker == NOBODY else f"{body} is in its way"


def _rows(world: World, indices: Ints, causes: Ints, *columns: str) -> Iterator[Any]:
    """Each agent's id, name, world and cause as users see them, and then those columns."""
    worlds, places = np.divmod(indices, max(len(world.agents), 1))
    ids = world.agents.ids[places].tolist()
    return zip(
        ids,
        map(world.agents.name_of, ids),
        [None] * len(ids) if world.batch.single else worlds.tolist(),
        (Cause(cause).name.lower() for cause in causes.tolist()),
        *(world.read_at(name, indices).tolist() for name in columns),
    )

"""A simulation's whole state: its agents on the device, and what the host keeps beside them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Backend
from unisim_ros.engine.arithmetic import Ints, wrap
from unisim_ros.engine.codes import NEVER, EventKind
from unisim_ros.engine.columns import Table, default_column
from unisim_ros.engine.navigation import Navigation
from unisim_ros.engine.results import joined
from unisim_ros.engine.roster import Roster
from unisim_ros.engine.scene import Scene
from unisim_ros.engine.stepper import NO_EVENTS, History, Stepper

# The columns that follow neither from an agent's spec nor from other columns.
CHANGING = (
    *("x", "y", "theta", "v", "omega", "lateral", "odom_x", "odom_y", "odom_theta", "intervention"),
    *("command_v", "command_omega", "command_until", "desired_v", "desired_omega", "desired_until"),
    *("goal_x", "goal_y", "arrived_at", "steps_away"),
)


@dataclass
class Counts:
    steps_before_age: int = 0  # the clock is the stepper's age plus this
    ticks_before_age: int = 0
    inputs_applied: int = 0
    collision_count: int = 0
    goals_reached: int = 0
    command_timeout: float = 0.0


class World:
    def __init__(self, scene: Scene, backend: Backend) -> None:
        self.scene = scene
        self.stepper = Stepper(backend, scene.scenario)
        scene.walls.load(self.stepper.memory)
        if len(scene.walls.ends):
            self.stepper.navigation = Navigation(self.stepper.memory, scene.atlas)
        self.counts = Counts()
        # Contacts that an input has ended, as rows of a, b, x, y. The next step reports them.
        self.ended: list[tuple[int, int, float, float]] = []

    @property
    def steps(self) -> int:
        return self.counts.steps_before_age + self.stepper.age

    @property
    def ticks(self) -> int:
        return self.counts.ticks_before_age + self.stepper.age

    def set_clocks(self, steps: int, ticks: int) -> None:
        self.counts.steps_before_age = steps - self.stepper.age
        self.counts.ticks_before_age = ticks - self.stepper.age

    def install(self, roster: Roster, table: Table, history: History) -> None:
        """Replaces all agents. `table` has their CHANGING columns."""
        self.roster = roster
        self.stepper.memory.load("corners", roster.specs.corners)
        self.stepper.load({**roster.model(), **table}, history)

    def table(self) -> Table:
        table = {name: self.stepper.columns.read(name) for name in CHANGING}
        # A step that was given up may have left these.
        table["arrived_at"][table["arrived_at"] > self.stepper.age] = NEVER
        return table

    def take_events(self, stepped_from: int) -> NDArray[Any]:
        """Those of the steps since that age, unsorted. Their `age` becomes the clock's step."""
        batches, self.stepper.events = self.stepper.events, []
        if self.ended and self.stepper.age > stepped_from:
            ended: Any = np.zeros(len(self.ended), NO_EVENTS.dtype)
            ended["kind"], ended["age"] = EventKind.CONTACT_END, stepped_from
            ended["a"], ended["b"], ended["x"], ended["y"] = zip(*self.ended)
            batches, self.ended = [ended, *batches], []
        events = joined(batches, NO_EVENTS)
        if len(events):
            events["age"] += self.counts.steps_before_age
            kinds = np.bincount(events["kind"], minlength=len(EventKind))
            self.counts.collision_count += int(kinds[EventKind.COLLISION])
            self.counts.goals_reached += int(kinds[EventKind.GOAL_REACHED])
        return events


def starting_table(roster: Roster, ids: Ints) -> Table:
    """The CHANGING columns of these agents, as they were placed or spawned."""
    table = {name: default_column(name, len(ids)) for name in CHANGING}
    fleet, original = roster.scene.fleet, ids < len(roster.scene.ids)
    placed = ("x", "y", "theta", "goal_x", "goal_y")
    for name in placed:
        table[name][original] = getattr(fleet, name)[ids[original]]
    for place in np.flatnonzero(~original):
        spec = roster.spawned[ids[place]]
        for name, value in zip(placed, (spec.x, spec.y, spec.theta, *(spec.goal or ()))):
            table[name][place] = value
    table["theta"] = wrap(table["theta"])
    for name in ("x", "y", "theta"):
        table[f"odom_{name}"] = table[name].copy()
    commands = [(*(s.command or (0, 0)), s.command is not None) for s in roster.specs.specs]
    rows = roster.spec_rows[roster.index_of(ids)]
    v, omega, standing = np.reshape(commands, (-1, 3)).astype(np.float64)[rows].T
    table["command_v"], table["command_omega"] = v.copy(), omega.copy()
    table["command_until"] = np.where(standing > 0, NEVER, 0)
    return table

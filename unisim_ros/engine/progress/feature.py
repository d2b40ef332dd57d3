"""The feature `progress`: the events `goal_unreachable` and `stuck`. Any goal brings it in."""

from __future__ import annotations

import math
import warnings

import numpy as np

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.enums import NOBODY, Cause, EventKind
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.inputs import Teleport
from unisim_ros.engine.progress.troubles import FIRST_DOOR, barriers, unreachable
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.event_log import PendingEvent
from unisim_ros.engine.world.feature import Feature, Launches, require_finite
from unisim_ros.engine.world.world import World

LOOK_PERIOD = 2.0  # s, at most, unless a step is longer

_COLUMNS = [field.name for field in layout.fields("ProgressCommands", "progress.")]


class GoalWarning(RuntimeWarning):
    """An agent has been given a goal that it cannot reach."""


class Progress(Feature):
    group = "progress"
    hashed = False
    on_device = True
    comes_with_goals = True

    def check(self, agents: Agents, table: Table) -> None:
        require_finite(table, _COLUMNS)
        for name in _COLUMNS:
            if name.endswith("_at") and (table[name] < 0).any():
                raise ValueError(f"{name} is negative")
        for name in ("progress.barrier", "progress.cause"):
            if not np.isin(table[name], list(Cause)).all():
                raise ValueError(f"{name} holds an unknown cause")
        blocker, doors = table["progress.blocker"], len(agents.scene.scenario.doors)
        if ((blocker >= max(agents.next_id, 1)) | (blocker <= FIRST_DOOR - doors)).any():
            raise ValueError("progress.blocker names an unknown agent or door")

    def report(self, agents: Agents) -> Launches:
        _, exponent = math.frexp(max(LOOK_PERIOD / agents.scene.scenario.dt, 1.0))
        return (Launch("watch_progress", 1 << exponent - 1),)

    def on_goal(self, world: World, indices: Ints | None, cleared: bool) -> None:
        # A new goal does not excuse standing, or a planner that repeats its goal would hide that.
        names = ("checked", "barrier", "record_at", *["moved_at"] * cleared)
        world.write(indices, **{f"progress.{name}": 0 for name in names})

    def on_teleport(self, world: World, indices: Ints, change: Teleport) -> None:
        world.write(indices, **{"progress.checked": 0, "progress.moved_at": 0})
        world.goals_checked = False

    def accepts_goals(self, world: World) -> bool:
        return not barriers(world).any()

    def before_steps(self, world: World) -> None:
        if world.stepper.navigation is None:
            return
        placed, world.checked_goals_placed = world.checked_goals_placed, False
        if world.goals_checked:
            if placed:
                world.write(None, **{"progress.checked": 1})
            return
        found = barriers(world)
        world.write(None, **{"progress.checked": 1})
        world.goals_checked = True
        report_barriers(world, found)


def report_barriers(world: World, found: Ints) -> None:
    """Takes the `Cause` for which each agent's goal is unreachable, flat, and reports the news."""
    changed = found != world.read("progress.barrier").reshape(-1)
    if changed.any():
        world.write(None, **{"progress.barrier": found})
    if len(indices := np.flatnonzero(changed & (found != Cause.NO_CAUSE))):
        troubles = unreachable(world, indices, found[indices])
        kind = int(EventKind.GOAL_UNREACHABLE)
        world.pending_events += [
            PendingEvent(each.id, NOBODY, each.x, each.y, kind, 0.0, each.world or 0, cause)
            for each, cause in zip(troubles, found[indices].tolist())
        ]
        more = f"; {len(troubles) - 1:,} more goals are unreachable" * (len(troubles) > 1)
        warnings.warn(f"{troubles[0]}{more}", GoalWarning, stacklevel=6)

"""The state of tasks, which lies in the world's lists and so in its snapshots.

Times are steps since the world's episode began. `timed_rows` declares the fields.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from unisim_ros.backends import layout
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.tasks.jobs import Jobs
from unisim_ros.engine.tasks.site import Site
from unisim_ros.engine.tasks.waiting import WaitingAreas
from unisim_ros.engine.world.timed_rows import ROW_TYPES, Rows
from unisim_ros.engine.world.world import World

GoalUse, Override = layout.enum("GoalUse"), layout.enum("Override")

NONE = -1  # no job, station, place or ticket

# The phases of an agent. Snapshots store these numbers.
IDLE = 0  # it has nothing to do, and parks
RESTING = 1  # it is at a goal that the user has given it
ROAMING = 2  # its goal is a task by itself
SENT = 3  # it drives to the user's goal
APPROACHING = 4  # it drives to a station, and has no berth there yet
DOCKING = 5  # it drives to its berth
QUEUEING = 6
LOADING = 7
WALKING = 8  # this and the next are those of a person
PAUSING = 9
PHASES = 10
UNDER_WAY = np.isin(np.arange(PHASES), (ROAMING, SENT, APPROACHING, DOCKING))

_UNSET = ("job", "pick", "drop", "station", "place", "ticket", "since")


class Fields:
    """A view of each field of some rows, which is quicker to reach than by its name."""

    def __init__(self, rows: Rows) -> None:
        self.__dict__.update({name: rows[name] for name in rows.dtype.names or ()})

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)


def bring_up_to_date(world: World) -> None:
    """Gives each world its totals and a row for each member, both in order.

    The job of a robot that has gone is given out again, from its beginning.
    """
    lists, agents, worlds = world.lists, world.agents, world.batch.indices()
    site = world.scene.shared(Site)
    ids = agents.ids_where(lambda spec: site.takes_tasks(spec) or spec.wander is not None)
    _check(world, site)
    lists["task_totals"], _ = _completed(lists["task_totals"], worlds, None, np.zeros(1, np.int64))
    stations = np.arange(len(site.stations))
    lists["station_totals"], _ = _completed(lists["station_totals"], worlds, "station", stations)
    old = lists["workers"]
    stays = np.isin(old["agent"], ids)
    give_back(world, old[~stays & (old["job"] != NONE)])
    rows, new = _completed(old[stays], worlds, "agent", ids)
    for name in _UNSET:
        rows[name][new] = NONE
    rows["phase"][new & np.isin(rows["agent"], agents.ids_where(lambda s: bool(s.wander)))] = (
        PAUSING
    )
    lists["workers"] = rows

    def write(chosen: Rows, values: dict[str, int]) -> None:
        if len(chosen):
            world.write(chosen["world"] * len(agents) + agents.index_of(chosen["agent"]), **values)

    write(old[~stays & agents.contains(old["agent"])], {"task.held": 0, "task.goal_use": 0})
    has_goal = np.isin(rows["agent"], agents.ids_where(lambda spec: spec.goal is not None))
    write(rows[new & has_goal], {"task.overridden": Override.OVERRIDDEN_ON_THE_WAY})


def give_back(world: World, workers: Rows) -> None:
    """Puts the jobs of these workers first in line again."""
    if len(workers):
        rows = np.zeros(len(workers), ROW_TYPES["returned_jobs"])
        for name in rows.dtype.names or ():
            rows[name] = workers[name]
        rows = np.concatenate((world.lists["returned_jobs"], rows))
        world.lists["returned_jobs"] = rows[np.lexsort((rows["job"], rows["world"]))]


def count_times(world: World, index: int, steps: list[int]) -> None:
    """Adds these durations to the histogram of the world with that index."""
    rows = world.lists["task_times"]
    for each in steps:
        first, end = np.searchsorted(rows["world"], (index, index + 1))
        at = first + np.searchsorted(rows["steps"][first:end], each)
        if at == end or rows["steps"][at] != each:
            new = np.array([index, each, 0])
            rows = np.concatenate((rows[:at].view(np.int64), new, rows[at:].view(np.int64)))
            rows = rows.view(ROW_TYPES["task_times"])
        rows["count"][at] += 1
    world.lists["task_times"] = rows


def _completed(rows: Rows, worlds: Ints, field: str | None, keys: Ints) -> tuple[Rows, Any]:
    """A row for each world and each of the sorted `keys`, and a mask of those that are new."""
    whole = np.zeros(len(worlds) * len(keys), rows.dtype)
    whole["world"], new = np.repeat(worlds, len(keys)), np.ones(len(whole), bool)
    at = rows["world"] * len(keys)
    if field:
        whole[field] = np.tile(keys, len(worlds))
        at = at + np.searchsorted(keys, rows[field])
    whole[at], new[at] = rows, False
    return whole, new


def _check(world: World, site: Site) -> None:
    """The lists may come from a file."""
    workers, stations = world.lists["workers"], len(site.stations)
    most_job = world.scene.shared(Jobs).total or np.inf
    places = len(world.scene.shared(WaitingAreas).places.x) if stations else 0
    at_berth = np.isin(workers["phase"], (DOCKING, LOADING))
    bound = at_berth | np.isin(workers["phase"], (APPROACHING, QUEUEING))
    capacities = np.array([*(station.capacity for station in site.stations), 0])
    berths = capacities.take(workers["station"], mode="clip")
    parked = ~at_berth & (workers["phase"] < WALKING)
    ranges = {
        "workers.phase": (workers["phase"], 0, PHASES),
        "workers.station": (workers["station"], np.where(bound, 0, NONE), stations),
        "workers.pick": (workers["pick"], NONE, stations),
        "workers.drop": (workers["drop"], NONE, stations),
        "workers.place": (workers["place"][parked], NONE, places),
        "workers.place of a berth": (workers["place"][at_berth], 0, berths[at_berth]),
        "returned_jobs.job": (world.lists["returned_jobs"]["job"], 0, most_job),
        "task_totals.issued": (world.lists["task_totals"]["issued"], 0, most_job + 1),
        "station_totals.station": (world.lists["station_totals"]["station"], 0, stations),
    }
    for name, (values, low, end) in ranges.items():
        if not ((values >= low) & (values < end)).all():
            raise InputError(f"the snapshot is damaged: {name} is out of range")

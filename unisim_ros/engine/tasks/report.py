"""What the fleet has achieved, and what each robot is doing. Reading these changes nothing."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.tasks.crew import PATIENCE, is_slow
from unisim_ros.engine.tasks.jobs import Jobs
from unisim_ros.engine.tasks.records import (
    DOCKING,
    LOADING,
    NONE,
    PAUSING,
    QUEUEING,
    UNDER_WAY,
    WALKING,
)
from unisim_ros.engine.tasks.site import Site
from unisim_ros.engine.world.timed_rows import Rows
from unisim_ros.engine.world.world import World

SHARES = ("driving", "waiting", "loading", "idle")
STUCK_AFTER = 60.0  # s on one spot, beyond twice the time of any load that may hold it up
AFTER_LOADING = 15.0  # s in which those behind a robot get going again
JAMMED_SHARE = 0.1  # of the robots with a task, that are stuck


class StationReport(NamedTuple):
    name: str
    visits: int
    utilization: float  # the share of the time in which its berths were taken
    mean_queue_time: float  # s for each visit; NaN without one


class TaskReport(NamedTuple):
    """Since the episode began. Times are in s, and NaN until a task is done."""

    robots: int
    done: int
    per_hour: float
    mean_time: float
    p95_time: float
    driving: float  # these four are shares of the robots' time
    waiting: float
    loading: float
    idle: float
    open: int  # tasks that have come in, and are not done
    overdue: int  # those of them that count in the times, with their ages
    stuck: int  # robots
    jammed: bool
    finished: bool  # every job of a list is done
    stations: tuple[StationReport, ...]

    @property
    def shares(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in SHARES}

    @property
    def jam(self) -> str:
        """What shows that the fleet has jammed, in words."""
        if self.stuck:
            return f"{self.stuck:,} of {self.robots:,} robots have long been stuck"
        return "no task has been done for a long time"


def _own(world: World, name: str, index: int) -> Rows:
    rows = world.lists[name]
    return rows[rows["world"] == index]


def task_report(world: World, index: int) -> TaskReport:
    if world.scene.scenario.tasks is None:
        raise InputError('the scenario has no "tasks"')
    site, jobs, dt = world.scene.shared(Site), world.scene.shared(Jobs), world.dt
    now, totals = int(world.episode_steps[index]), _own(world, "task_totals", index)
    robots, times = _own(world, "workers", index), _own(world, "task_times", index)
    robots = robots[robots["phase"] < WALKING]
    done, last_done = int(times["count"].sum()), int(totals["last_done"].sum())
    finished = jobs.total is not None and done >= jobs.total and (robots["since"] == NONE).all()

    unissued = np.arange(totals["issued"].sum(), jobs.released(now))
    begun = (robots["since"], _own(world, "returned_jobs", index)["since"], jobs.releases(unissued))
    ages = now - np.concatenate([since[since != NONE] for since in begun])
    usual = min(times["steps"][-1], 2 * _p95(times["steps"], times["count"])) if done else math.inf
    overdue = ages[ages > usual]
    steps = np.concatenate((times["steps"], overdue))
    counts = np.concatenate((times["count"], np.ones_like(overdue)))

    stations = _own(world, "station_totals", index)
    patience = site.scenario.steps_in(STUCK_AFTER) + 2 * _longest_load(site, stations, robots, now)
    under_way = UNDER_WAY[robots["phase"]]
    # Robots may also keep moving, and get nowhere.
    too_long = patience + 2 * (usual + site.crossing_steps)
    late = (now - robots["moved_at"] >= patience) | (now - robots["set_off"] > too_long)
    stuck = int((under_way & late).sum())
    fruitless = min(now - last_done, ages.max(initial=0)) > too_long
    busy = (under_way | (robots["since"] != NONE)).sum()

    spent = [int(totals[name].sum()) for name in SHARES]
    span = last_done if finished else now
    driving, waiting, loading, idle = (s / sum(spent) if any(spent) else math.nan for s in spent)
    return TaskReport(
        robots=len(site.takers_among(world.agents)),
        done=done,
        per_hour=3600 * done / (span * dt) if span else 0.0,
        mean_time=dt * float((steps * counts).sum() / counts.sum()) if done else math.nan,
        p95_time=dt * _p95(steps, counts) if done else math.nan,
        driving=driving,
        waiting=waiting,
        loading=loading,
        idle=idle,
        open=len(ages),
        overdue=len(overdue),
        stuck=stuck,
        jammed=bool(stuck >= max(1, JAMMED_SHARE * busy) or fruitless),
        finished=bool(finished),
        stations=_stations(site, stations, robots, span),
    )


def _longest_load(site: Site, stations: Rows, robots: Rows, now: int) -> int:
    """In steps, of those that may be holding robots up now."""
    in_use = robots["station"][robots["phase"] == LOADING].tolist()
    just_left = now - robots["set_off"] < site.scenario.steps_in(AFTER_LOADING)
    if (just_left & UNDER_WAY[robots["phase"]]).any():
        in_use += stations["station"][stations["visits"] > 0].tolist()
    return max((site.load_steps[station] for station in in_use), default=0)


def _p95(steps: Ints, counts: Ints) -> int:
    """By the nearest rank, of durations that each occur `counts` times."""
    order = np.argsort(steps, kind="stable")
    ranks = np.cumsum(counts[order])
    return int(steps[order[np.searchsorted(100 * ranks, 95 * ranks[-1])]])


def _stations(site: Site, rows: Rows, robots: Rows, span: int) -> tuple[StationReport, ...]:
    totals = np.zeros((len(site.stations), 3), np.int64)
    totals[rows["station"]] = np.column_stack((rows["visits"], rows["busy"], rows["queued"]))
    at_berths = robots[np.isin(robots["phase"], (DOCKING, LOADING))]
    np.add.at(totals[:, 1], at_berths["station"], span - at_berths["ticket"])
    return tuple(
        StationReport(
            station.name,
            visits,
            busy / (station.capacity * span) if span else 0.0,
            queued * site.scenario.dt / visits if visits else math.nan,
        )
        for station, (visits, busy, queued) in zip(site.stations, totals.tolist())
    )


def activities(world: World) -> np.ndarray:
    """(worlds, agents): records of id, activity, station, job and loaded."""
    fields = [("id", "i8"), ("activity", "U8"), ("station", "i8"), ("job", "i8"), ("loaded", "?")]
    found, rows = np.zeros(world.shape, fields), world.lists["workers"]
    found["id"], found["station"], found["job"] = world.agents.ids, NONE, NONE
    rows = rows[world.agents.contains(rows["agent"])]
    at, phase = (rows["world"], world.agents.index_of(rows["agent"])), rows["phase"]
    patience = world.scene.scenario.steps_in(PATIENCE)
    standing = is_slow(lambda name: world.read_shared(name)[at])
    standing |= rows["moved_at"] <= world.episode_steps[rows["world"]] - patience
    cases = {
        "waiting": UNDER_WAY[phase] & standing,
        "driving": UNDER_WAY[phase],
        "queueing": phase == QUEUEING,
        "loading": phase == LOADING,
        "walking": phase == WALKING,
        "pausing": phase == PAUSING,
    }
    found["activity"][at] = np.select(list(cases.values()), list(cases), "idle")
    for name in ("station", "job", "loaded"):
        found[name][at] = rows[name]
    return found

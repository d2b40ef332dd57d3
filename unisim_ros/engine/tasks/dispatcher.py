"""Hands out tasks, and takes each robot through its stops.

It looks at the fleet every `PERIOD` of an episode, and when a robot has finished loading. All that
it does follows from the world's state, so it causes no inputs, and a replay does the same again.
"""

from __future__ import annotations

import math

import numpy as np

from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.enums import NEVER, EventKind
from unisim_ros.engine.tasks import people, queues, records
from unisim_ros.engine.tasks.crew import Columns, Crew, Orders
from unisim_ros.engine.tasks.floor import distance
from unisim_ros.engine.tasks.jobs import Jobs
from unisim_ros.engine.tasks.records import (
    APPROACHING,
    DOCKING,
    IDLE,
    LOADING,
    NONE,
    PHASES,
    QUEUEING,
    RESTING,
    ROAMING,
    SENT,
    UNDER_WAY,
    WALKING,
    Override,
)
from unisim_ros.engine.world.world import World

GRACE = 5.0  # s for which a robot awaits the user's next goal, before it takes tasks again
_ON_ARRIVAL = int(Override.OVERRIDDEN_ON_ARRIVAL)
_LISTS = ("workers", "task_totals", "station_totals")


class Dispatcher:
    def __init__(self, world: World) -> None:
        self._world = world
        self._known: tuple[object, ...] = ()
        self._crews: list[Crew] = []
        self._due = np.empty(0, np.int64)  # the age at which each world is looked at next
        self._first_due = 0

    def _current_crews(self) -> list[Crew]:
        """One for each world."""
        world = self._world
        state = world.agents, *(world.lists[name] for name in _LISTS)
        if len(state) != len(self._known) or any(a is not b for a, b in zip(state, self._known)):
            records.bring_up_to_date(world)
            self._known = world.agents, *(world.lists[name] for name in _LISTS)
            self._crews = [Crew(world, index) for index in range(world.batch.count)]
            self._due = world.lists["task_totals"]["due"] + world.batch.columns["start"]
            self._first_due = int(self._due.min())
        return self._crews

    def act(self) -> int:
        """Does what is due before the next step. Returns how many steps may be taken then."""
        world = self._world
        if not world.agents.has("task"):
            return NEVER
        crews = self._current_crews()
        if world.age >= self._first_due:
            columns, orders = Columns(world), Orders()
            for index in np.flatnonzero(self._due <= world.age).tolist():
                crew = crews[index]
                crew.look(columns, orders)
                _Round(crew).run()
                self._due[index] = crew.totals["due"] + crew.start
            orders.send(world)
            self._first_due = int(self._due.min())
        return self._first_due - world.age


class _Round:
    """One look at one world."""

    def __init__(self, crew: Crew) -> None:
        self._crew, self._rows, self._site, self._now = crew, crew.rows, crew.site, crew.now
        self._jobs = crew.world.scene.shared(Jobs)
        self._times: list[int] = []  # of the tasks that have been done

    def run(self) -> None:
        crew, rows, now, period = self._crew, self._rows, self._now, self._site.period
        self._count_time()
        self._note_arrivals(regular=now % period == 0)
        if self._site.stations:
            self._load()
        self._obey()
        if now % period == 0:
            people.walk(crew)
        self._assign()
        if self._site.stations:
            queues.serve(crew)
        if self._times:
            records.count_times(crew.world, crew.index, self._times)
            crew.totals["last_done"] = now
        crew.totals["due"] = rows.until[rows.phase == LOADING].min(
            initial=now + period - now % period
        )

    def _count_time(self) -> None:
        crew, phase, totals = self._crew, self._rows.phase, self._crew.totals
        crew.track()
        steps, totals["counted"] = self._now - totals["counted"], self._now
        counts = np.bincount(phase, minlength=PHASES)
        held_up = np.count_nonzero(UNDER_WAY[phase] & crew.standing())
        totals["driving"] += steps * (counts[UNDER_WAY].sum() - held_up)
        totals["waiting"] += steps * (counts[QUEUEING] + held_up)
        totals["loading"] += steps * counts[LOADING]
        totals["idle"] += steps * (counts[IDLE] + counts[RESTING])

    def _note_arrivals(self, regular: bool) -> None:
        """Only at the `regular` looks, so that the ends of loading do not spread over all steps."""
        crew, rows, site = self._crew, self._rows, self._site
        overridden = crew.read("task.overridden")
        reached = np.where(overridden, overridden == _ON_ARRIVAL, crew.arrived & regular)
        for member in np.flatnonzero(reached & UNDER_WAY[rows.phase]).tolist():
            if (phase := rows.phase[member]) == DOCKING:
                steps = site.load_steps[rows.station[member]]
                if not steps or self._at_their_berths(np.array([member]))[0]:
                    rows.phase[member], rows.until[member] = LOADING, self._now + steps
                    crew.hold(member, True)
            elif phase != APPROACHING:
                if not site.stations:
                    self._finish(member, crew.x[member], crew.y[member])
                self._rest(member, IDLE if phase == ROAMING else RESTING)
        if not site.stations:
            self._replace_hopeless_goals()

    def _replace_hopeless_goals(self) -> None:
        """Random goals to which no way leads, or on which a stranger stands. The time runs on."""
        crew = self._crew
        if not crew.world.agents.has("progress"):
            return
        barred, stuck = crew.read("progress.barrier"), crew.read("progress.cause")
        if not (barred.any() or stuck.any()):
            return
        own = (self._rows.phase == ROAMING) & (crew.read("task.overridden") == 0)
        hopeless, held_up = own & (barred != 0), np.flatnonzero(own & (stuck != 0))
        hopeless[held_up] |= crew.goals_covered(held_up)
        crew.send_anywhere(np.flatnonzero(hopeless))

    def _at_their_berths(self, members: Ints) -> np.ndarray:
        crew, rows = self._crew, self._rows
        berths = self._site.berths_at(rows.station[members], rows.place[members])
        leeway = crew.read("goal_tolerance")[members] + crew.read("radius")[members]
        return distance(crew.x[members], crew.y[members], *berths.T) <= leeway

    def _load(self) -> None:
        crew, rows = self._crew, self._rows
        if not len(loading := crew.members(LOADING)):
            return
        over = rows.until[loading] <= self._now
        for member in loading[over].tolist():
            crew.hold(member, False)
            self._leave(member)
        # One that is teleported, or driven off by its planner, must come back and begin again.
        for member in loading[~over][~self._at_their_berths(loading[~over])].tolist():
            crew.hold(member, False)
            rows.phase[member] = DOCKING

    def _leave(self, member: int) -> None:
        """A station, at which it has loaded or unloaded."""
        crew, rows = self._crew, self._rows
        index = rows.station[member]
        station = self._site.stations[index]
        crew.stations.visits[index] += 1
        crew.stations.busy[index] += self._now - rows.ticket[member]
        if rows.loaded[member] and station.role != "pick":
            self._finish(member, station.x, station.y)
        else:
            rows.loaded[member], rows.pick[member] = 1, index
            crew.report(EventKind.TASK_LOADED, member, station.x, station.y, rows.job[member])
        self._rest(member, IDLE)

    def _finish(self, member: int, x: float, y: float) -> None:
        crew, rows = self._crew, self._rows
        self._times.append(steps := int(self._now - rows.since[member]))
        crew.report(EventKind.TASK_DONE, member, x, y, steps * crew.world.dt)
        self._forget_task(member)

    def _forget_task(self, member: int) -> None:
        rows = self._rows
        rows.job[member] = rows.pick[member] = rows.drop[member] = rows.since[member] = NONE
        rows.loaded[member] = 0

    def _rest(self, member: int, phase: int) -> None:
        rows = self._rows
        rows.phase[member], rows.parked[member], rows.set_off[member] = phase, 0, self._now
        rows.station[member] = rows.place[member] = rows.ticket[member] = NONE
        rows.until[member] = self._now + rows.manual[member] * self._crew.steps_in(GRACE)
        rows.manual[member] = 0

    def _obey(self) -> None:
        """The goals that inputs have set. A robot that is loading finishes that first."""
        crew, rows = self._crew, self._rows
        for member in np.flatnonzero(crew.read("task.overridden")).tolist():
            if rows.phase[member] == LOADING:
                continue
            x, y = (float(crew.read(name)[member]) for name in ("goal_x", "goal_y"))
            crew.orders.obeyed.append(int(crew.flat[member]))
            crew.hold(member, False)
            if rows.phase[member] >= WALKING:
                rows.phase[member], rows.moved_at[member] = WALKING, self._now
            else:
                self._take_over(member, x, y)

    def _take_over(self, member: int, x: float, y: float) -> None:
        crew, rows, cleared = self._crew, self._rows, math.isnan(x)
        station = None if cleared else self._stop_at(member, x, y)
        if rows.job[member] != NONE and not rows.loaded[member]:
            records.give_back(crew.world, crew.records[member : member + 1])
            self._forget_task(member)
        is_task = not cleared and (station is not None or not self._site.stations)
        if rows.job[member] == NONE and (cleared or not (is_task or rows.loaded[member])):
            self._forget_task(member)
        if is_task and rows.since[member] == NONE:
            rows.since[member] = self._now
        rows.manual[member] = not cleared
        if station is None:
            self._rest(member, IDLE if cleared else SENT)
            rows.manual[member] = not cleared
        elif station == rows.station[member]:  # it keeps its turn
            queues.repeat_goal(crew, member)
        else:
            queues.head_for(crew, member, station)

    def _stop_at(self, member: int, x: float, y: float) -> int | None:
        """The station at that goal, if the robot has something to do there."""
        site, rows = self._site, self._rows
        tolerance = max(self._crew.read("goal_tolerance")[member], site.radius)
        if (station := site.station_at(x, y, tolerance)) is None:
            return None
        if rows.loaded[member]:
            return None if station == rows.pick[member] else station
        return None if site.stations[station].role == "drop" else station

    def _assign(self) -> None:
        crew, rows, site, jobs = self._crew, self._rows, self._site, self._jobs
        resting = crew.members(IDLE) if jobs.external else crew.members(IDLE, RESTING)
        if not len(resting):
            return
        free = resting[rows.until[resting] <= self._now]
        rows.phase[free] = IDLE
        if not site.stations:
            if not jobs.external and len(free):
                rows.phase[free], rows.since[free] = ROAMING, self._now
                crew.send_anywhere(free)
        else:
            for member in free[rows.loaded[free] != 0].tolist():
                if rows.job[member] != NONE:
                    queues.head_for(crew, member, rows.drop[member])
                elif not jobs.external:  # the user has not said where its load is to go
                    self._forget_task(member)
            self._give_jobs(free[rows.loaded[free] == 0])
        if len(adrift := resting[(rows.phase[resting] == IDLE) & (rows.parked[resting] == 0)]):
            rows.parked[adrift] = 1
            if site.stations:
                queues.park(crew, adrift)
            else:
                for member in adrift.tolist():
                    crew.stand_aside(member)

    def _give_jobs(self, free: Ints) -> None:
        """The oldest first, each to the robot with the shortest way to its first station."""
        crew, rows, floor = self._crew, self._rows, self._site.floor
        x, y, extra, squares = crew.x[free], crew.y[free], np.zeros(len(free)), None
        for left in range(len(free), 0, -1):
            if (job := self._next_job()) is None:
                return
            pick, drop = self._jobs.stations(job[0], crew.world_id, crew.episode)
            if left == 1:
                nearest = int(extra.argmin())
            else:
                squares = floor.squares_at(x, y) if squares is None else squares
                nearest, _ = self._site.field(pick).nearest(x, y, extra, squares)
            member, extra[nearest] = free[nearest], math.inf
            rows.job[member], rows.since[member] = job
            rows.pick[member], rows.drop[member] = pick, drop
            queues.head_for(crew, member, pick)

    def _next_job(self) -> tuple[int, int] | None:
        """Its number, and when it came in."""
        crew, jobs = self._crew, self._jobs
        returned = crew.world.lists["returned_jobs"]
        if len(returned) and len(own := np.flatnonzero(returned["world"] == crew.index)):
            crew.world.lists["returned_jobs"] = np.delete(returned, own[0])
            return int(returned["job"][own[0]]), int(returned["since"][own[0]])
        number = int(crew.totals["issued"])
        if not jobs.endless and number >= jobs.released(self._now):
            return None
        crew.totals["issued"] += 1
        return number, self._now if jobs.endless else int(jobs.releases(np.array(number)))

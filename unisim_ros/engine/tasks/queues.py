"""Gives out the berths of stations, and the places at which robots queue and park.

A robot drives to a station without any claim, so that a berth is not kept empty for one that is far
away. Near the station it takes a ticket, and gets a berth or else a place out of the way. In a
narrow one-way aisle those places are far off, so the next few wait in a line before the berth.
"""

from __future__ import annotations

import math

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.tasks.crew import Crew
from unisim_ros.engine.tasks.floor import distance
from unisim_ros.engine.tasks.records import (
    APPROACHING,
    DOCKING,
    IDLE,
    LOADING,
    NONE,
    QUEUEING,
    GoalUse,
)

DOCKING_PATIENCE = 30.0  # s without progress, after which a robot's berth goes to the next
_WORTH_MOVING_UP = 3.0  # lanes
_THROUGH_A_DOOR = 1e6  # m added to a parking place, since the door may close


def head_for(crew: Crew, member: int, station: int) -> None:
    rows = crew.rows
    rows.phase[member], rows.station[member] = APPROACHING, station
    rows.place[member] = rows.ticket[member] = NONE
    repeat_goal(crew, member)


def repeat_goal(crew: Crew, member: int) -> None:
    """Sends a robot that is bound for a station to where its phase and place say."""
    site, rows = crew.site, crew.rows
    phase, station, place = rows.phase[member], rows.station[member], rows.place[member]
    if phase == APPROACHING:
        x, y = site.docks[station].tolist()
        crew.send(member, x, y, GoalUse.WAITING_PLACE)
    elif phase == DOCKING:
        x, y = site.berths[station][place].tolist()
        crew.send(member, x, y, GoalUse.BERTH)
    else:
        _stand_at(crew, member, place)


def park(crew: Crew, members: Ints) -> None:
    """Sends these idle robots to the nearest free places that are out of the way."""
    site = crew.site
    places, costs = crew.areas.places, np.where(_taken(crew)[:-1], math.inf, crew.areas.idle_costs)
    given = np.arange(len(costs)) >= len(costs) - len(site.tasks.parking or ())
    for member, room in zip(members.tolist(), site.rooms_at(crew.x[members], crew.y[members])):
        own = costs + distance(places.x, places.y, crew.x[member], crew.y[member])
        own += _THROUGH_A_DOOR * ((crew.areas.place_rooms != room) & ~given)
        place = int(own.argmin()) if own.min(initial=math.inf) < math.inf else NONE
        _stand_at(crew, member, place)
        if place != NONE:
            costs[place] = math.inf


def serve(crew: Crew) -> None:
    """Lets robots that have come near join their queues, and moves those on."""
    rows, site = crew.rows, crew.site
    if site.one_ways:
        _release_those_past(crew)
    queueing = crew.members(QUEUEING)
    joined = _join(crew, queueing)
    if not len(queueing) and not joined:
        return
    holders = crew.members(DOCKING, LOADING)
    waiting = np.bincount(rows.station[rows.phase == QUEUEING], minlength=len(site.stations))
    late = (rows.phase[holders] == DOCKING) & crew.stalled(DOCKING_PATIENCE)[holders]
    late &= waiting[rows.station[holders]] > 0
    for member in holders[late].tolist():
        _take_ticket(crew, member, anew=True)
        joined.append(member)
    used = np.bincount(rows.station[holders[~late]], minlength=len(site.stations))
    due = np.flatnonzero((waiting > 0) & (used < site.capacities))
    lined = [station for station in crew.areas.lines if waiting[station]]
    for station in sorted({*due.tolist(), *rows.station[joined].tolist(), *lined}):
        (_serve_line if station in crew.areas.lines else _serve_station)(crew, station, joined)


def _release_those_past(crew: Crew) -> None:
    """A berth is not kept for a robot that has overshot it, and must drive round the block."""
    rows, site, docking = crew.rows, crew.site, crew.members(DOCKING)
    squares = site.floor.squares_at(crew.x[docking], crew.y[docking])
    for member, square in zip(docking.tolist(), squares.tolist()):
        station = rows.station[member]
        limit = crew.areas.reach(station) + 2.5 * site.lane * site.capacities[station]
        if not site.field(station).is_within(square, limit):
            crew.stations.busy[station] += crew.now - rows.ticket[member]
            head_for(crew, member, station)


def _take_ticket(crew: Crew, member: int, anew: bool) -> None:
    rows = crew.rows
    rows.phase[member], rows.place[member] = QUEUEING, NONE
    if anew:
        rows.ticket[member] = crew.now


def _join(crew: Crew, queueing: Ints) -> list[int]:
    """A long queue is joined at its end, so that nobody drives through it and back."""
    rows, site, areas, coming = crew.rows, crew.site, crew.areas, crew.members(APPROACHING)
    if not len(coming):
        return []
    ends = np.zeros(len(site.stations))
    if len(placed := queueing[rows.place[queueing] != NONE]):
        places, stations = rows.place[placed], rows.station[placed]
        apart = distance(areas.places.x[places], areas.places.y[places], *site.docks[stations].T)
        np.maximum.at(ends, stations, apart + 2 * site.lane)
        ends[np.bincount(stations, minlength=len(ends)) < areas.fronts] = 0
    stations = rows.station[coming]
    limits = np.maximum(areas.reaches(stations), ends[stations] * (rows.ticket[coming] == NONE))
    if areas.lines:
        waiting = np.bincount(rows.station[queueing], minlength=len(ends))
        room = np.zeros(len(ends))
        room[list(areas.lines)] = [len(line) for line in areas.lines.values()]
        limits = np.where((waiting < room)[stations], areas.least_reaches[stations], limits)
    near = distance(crew.x[coming], crew.y[coming], *site.docks[stations].T) <= limits
    if not near.any():
        return []
    coming, stations, limits = coming[near], stations[near], limits[near]
    squares, joined = site.floor.squares_at(crew.x[coming], crew.y[coming]), []
    for member, station, square, limit in zip(
        *(a.tolist() for a in (coming, stations, squares, limits))
    ):
        if site.field(station).is_within(square, limit):
            _take_ticket(crew, member, anew=rows.ticket[member] == NONE)
            joined.append(member)
    return joined


def _tickets(crew: Crew, station: int) -> tuple[Ints, Ints, list[int]]:
    """Those that have a ticket for it, in order; their phases; and its free berths."""
    rows = crew.rows
    bound = np.flatnonzero((rows.station == station) & (rows.ticket != NONE))
    bound = bound[np.argsort(rows.ticket[bound], kind="stable")]
    phases = rows.phase[bound]
    used = rows.place[bound[(phases == DOCKING) | (phases == LOADING)]].tolist()
    return bound, phases, sorted(set(range(crew.site.capacities[station])).difference(used))


def _away(crew: Crew, members: Ints, station: int) -> Floats:
    """How far each has to drive to it; infinity from beyond the front of its queue."""
    limit = crew.areas.reach(station) + crew.site.lane
    return crew.site.field(station).to(crew.x[members], crew.y[members], limit)


def _serve_line(crew: Crew, station: int, joined: list[int]) -> None:
    """Those without a place are in the line, or on their way to it. Nobody overtakes there."""
    rows, line = crew.rows, crew.areas.lines[station]
    bound, phases, free = _tickets(crew, station)
    queue, near = bound[phases == QUEUEING], crew.areas.least_reaches[station]
    _move_up(crew, [m for m in queue[len(line) :].tolist() if m in joined], station, joined)
    rows.place[queue[: len(line)]] = NONE
    queue = queue[rows.place[queue] == NONE]
    away = _away(crew, queue, station)
    spots = line.tolist()
    for k in np.argsort(away, kind="stable").tolist():
        if free and away[k] <= near:
            _dock(crew, queue[k], free)
            continue
        goal = spots.pop(0) if spots else (math.nan, math.nan)
        held = [crew.read(name)[queue[k]] for name in ("goal_x", "goal_y")]
        if not np.array_equal(goal, held, equal_nan=True) or queue[k] in joined:
            crew.send(queue[k], goal[0], goal[1], GoalUse.WAITING_PLACE)


def _serve_station(crew: Crew, station: int, joined: list[int]) -> None:
    rows = crew.rows
    bound, phases, free = _tickets(crew, station)
    queue, moved = bound[phases == QUEUEING], False
    if free and len(queue) == 1 and queue[0] in joined:
        _dock(crew, queue[0], free)
        return
    if free:
        # In the order of their tickets; but none waits for a robot that is far away or held up.
        away = _away(crew, queue, station)
        ready = crew.arrived[queue] | (rows.place[queue] == NONE) & ~np.isin(queue, joined)
        order = np.argsort(np.where(ready & (away < math.inf), -1.0, away), kind="stable")
        for member in queue[order[: min(len(free), int((away < math.inf).sum()))]].tolist():
            moved |= rows.place[member] != NONE
            _dock(crew, member, free)
        queue = queue[rows.phase[queue] == QUEUEING]
    if free:  # those that are left are far away
        called = max(0, crew.areas.fronts[station] - int((phases == APPROACHING).sum()))
        for member in queue[:called].tolist():
            rows.phase[member], rows.place[member] = APPROACHING, NONE
            repeat_goal(crew, member)
        queue = queue[called:]
    front = queue[: crew.areas.fronts[station] * moved].tolist()
    if movers := dict.fromkeys([*front, *(m for m in queue.tolist() if m in joined)]):
        _move_up(crew, list(movers), station, joined)


def _dock(crew: Crew, member: int, free: list[int]) -> None:
    """At the nearest of the `free` berths, which it removes."""
    rows, station = crew.rows, crew.rows.station[member]
    x, y = crew.site.berths[station][free].T
    apart = distance(x, y, crew.x[member], crew.y[member])
    crew.stations.queued[station] += crew.now - rows.ticket[member]
    rows.phase[member], rows.place[member] = DOCKING, free.pop(int(apart.argmin()))
    rows.ticket[member] = crew.now
    repeat_goal(crew, member)


def _move_up(crew: Crew, members: list[int], station: int, joined: list[int]) -> None:
    """Each in turn goes to the best free place, if it has none or a much worse one."""
    site, rows, taken = crew.site, crew.rows, _taken(crew)
    for member in members:
        passed = _passed(crew, member, station)
        barred = taken if passed is None else taken | passed
        best, nearly_as_good = crew.areas.best_place(station, barred, _WORTH_MOVING_UP * site.lane)
        if best is None:
            if member in joined and passed is not None:
                crew.send(member, math.nan, math.nan, GoalUse.WAITING_PLACE)
            elif member in joined:
                crew.stand_aside(member)
        elif (own := rows.place[member]) not in nearly_as_good:
            taken[own], taken[best] = False, True
            _stand_at(crew, member, best)


def _passed(crew: Crew, member: int, station: int) -> np.ndarray | None:
    """Like `_taken`, the places that are not between a robot in a one-way zone and its station."""
    site, (x, y) = crew.site, (crew.x[[member]], crew.y[[member]])
    if not site.one_ways or not (along := site.floor.traffic[site.floor.squares_at(x, y)[0]]).any():
        return None
    places, field = crew.areas.places, site.field(station)
    ahead = (places.x - x) * along[0] + (places.y - y) * along[1]
    braking = crew.read("v")[member] ** 2 / (2 * crew.read("max_accel")[member])
    left = field.nearest(x, y)[1] + 2 * site.lane
    return np.append(
        (ahead < braking) | np.isinf(field.to(places.x, places.y, left, places.squares)), True
    )


def _taken(crew: Crew) -> np.ndarray:
    """A mask of the places that are taken. It has a spare entry at the end, for `NONE`."""
    taken = np.zeros(len(crew.areas.places.x) + 1, bool)
    taken[crew.rows.place[crew.members(IDLE, QUEUEING)]] = True
    return taken


def _stand_at(crew: Crew, member: int, place: int) -> None:
    if place == NONE:
        crew.stand_aside(member)
    else:
        crew.rows.place[member], places = place, crew.areas.places
        crew.send(member, places.x[place], places.y[place], GoalUse.WAITING_PLACE)

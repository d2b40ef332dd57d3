"""Gives out the berths of stations, and the places at which robots queue and park.

A robot drives to a station without any claim, so that a berth is not kept empty for one that is far
away. Near the station it takes a ticket, and gets a berth or else a place out of the way.
"""

from __future__ import annotations

import math

import numpy as np

from unisim_ros.engine.common.arithmetic import Ints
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
    places, costs = site.places, np.where(_taken(crew)[:-1], math.inf, site.idle_costs)
    given = np.arange(len(costs)) >= len(costs) - len(site.tasks.parking or ())
    for member, room in zip(members.tolist(), site.rooms_at(crew.x[members], crew.y[members])):
        own = costs + distance(places.x, places.y, crew.x[member], crew.y[member])
        own += _THROUGH_A_DOOR * ((site.place_rooms != room) & ~given)
        place = int(own.argmin()) if own.min(initial=math.inf) < math.inf else NONE
        _stand_at(crew, member, place)
        if place != NONE:
            costs[place] = math.inf


def serve(crew: Crew) -> None:
    """Lets robots that have come near join their queues, and moves those on."""
    rows, site = crew.rows, crew.site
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
    for station in sorted({*due.tolist(), *rows.station[joined].tolist()}):
        _serve_station(crew, station, joined)


def _take_ticket(crew: Crew, member: int, anew: bool) -> None:
    rows = crew.rows
    rows.phase[member], rows.place[member] = QUEUEING, NONE
    if anew:
        rows.ticket[member] = crew.now


def _join(crew: Crew, queueing: Ints) -> list[int]:
    """A long queue is joined at its end, so that nobody drives through it and back."""
    rows, site, coming = crew.rows, crew.site, crew.members(APPROACHING)
    if not len(coming):
        return []
    ends = np.zeros(len(site.stations))
    if len(placed := queueing[rows.place[queueing] != NONE]):
        places, stations = rows.place[placed], rows.station[placed]
        apart = distance(site.places.x[places], site.places.y[places], *site.docks[stations].T)
        np.maximum.at(ends, stations, apart + 2 * site.lane)
        ends[np.bincount(stations, minlength=len(ends)) < site.fronts] = 0
    stations = rows.station[coming]
    limits = np.maximum(site.reaches(stations), ends[stations] * (rows.ticket[coming] == NONE))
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


def _serve_station(crew: Crew, station: int, joined: list[int]) -> None:
    rows, site = crew.rows, crew.site
    bound = np.flatnonzero((rows.station == station) & (rows.ticket != NONE))
    bound = bound[np.argsort(rows.ticket[bound], kind="stable")]
    phases = rows.phase[bound]
    used = rows.place[bound[(phases == DOCKING) | (phases == LOADING)]].tolist()
    free = sorted(set(range(site.capacities[station])).difference(used))
    queue, moved = bound[phases == QUEUEING], False
    if free and len(queue) == 1 and queue[0] in joined:
        _dock(crew, queue[0], free)
        return
    if free:
        # In the order of their tickets; but none waits for a robot that is far away or held up.
        away = site.field(station).to(crew.x[queue], crew.y[queue], site.reach(station) + site.lane)
        ready = crew.arrived[queue] | (rows.place[queue] == NONE) & ~np.isin(queue, joined)
        order = np.argsort(np.where(ready & (away < math.inf), -1.0, away), kind="stable")
        for member in queue[order[: min(len(free), int((away < math.inf).sum()))]].tolist():
            moved |= rows.place[member] != NONE
            _dock(crew, member, free)
        queue = queue[rows.phase[queue] == QUEUEING]
    if free:  # those that are left are far away
        called = max(0, site.fronts[station] - int((phases == APPROACHING).sum()))
        for member in queue[:called].tolist():
            rows.phase[member], rows.place[member] = APPROACHING, NONE
            repeat_goal(crew, member)
        queue = queue[called:]
    front = queue[: site.fronts[station] * moved].tolist()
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
        best, nearly_as_good = site.best_place(station, taken, _WORTH_MOVING_UP * site.lane)
        if best is None:
            if member in joined:
                crew.stand_aside(member)
        elif (own := rows.place[member]) not in nearly_as_good:
            taken[own], taken[best] = False, True
            _stand_at(crew, member, best)


def _taken(crew: Crew) -> np.ndarray:
    """A mask of the places that are taken. It has a spare entry at the end, for `NONE`."""
    taken = np.zeros(len(crew.site.places.x) + 1, bool)
    taken[crew.rows.place[crew.members(IDLE, QUEUEING)]] = True
    return taken


def _stand_at(crew: Crew, member: int, place: int) -> None:
    if place == NONE:
        crew.stand_aside(member)
    else:
        crew.rows.place[member], places = place, crew.site.places
        crew.send(member, places.x[place], places.y[place], GoalUse.WAITING_PLACE)

"""Where robots wait for each station and park, and from how far they ask for a berth."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.tasks import parking
from unisim_ros.engine.tasks.floor import distance
from unisim_ros.engine.tasks.site import Site
from unisim_ros.engine.world.scene import Scene

# In lanes, beyond a station's berths: where robots ask for one, at least and at most.
_LEAST_REACH, _MOST_REACH = 4.0, 15.0
_LINE = (1.5, 2.7)  # lanes before a berth
_NUISANCE_IN_A_QUEUE = 0.12  # of its weight for an idle robot, since a queue must be close by


class WaitingAreas:
    """All of it follows from the scenario, and is worked out when it is first needed."""

    def __init__(self, scene: Scene) -> None:
        self._site = site = scene.shared(Site)
        late = 2 * site.period * site.scenario.dt
        self._stopping = max(
            s.max_speed * (late + s.max_speed / s.max_accel / 2) for s in site.specs
        )
        self.fronts = 2 * site.capacities + 2  # the robots of each queue that are kept close by
        self._rankings: dict[int, tuple[float, Ints, Floats]] = {}
        self._reaches = np.full(len(site.stations), np.nan)

    @cached_property
    def places(self) -> parking.Places:
        """Where robots queue and park. The scenario's own parking places come last."""
        site = self._site
        own = np.reshape(site.tasks.parking or (), (-1, 2))
        picks, drops = (site.docks[some] for some in (site.tasks.picks, site.tasks.drops))
        picks, drops = (some[:: len(some) // 64 + 1] for some in (picks, drops))
        routes = np.stack(np.broadcast_arrays(picks[:, None], drops), axis=2).reshape(-1, 2, 2)
        found = parking.find_places(
            site.floor_for(site.radius),
            site.lane,
            np.vstack((*site.berths, own)),
            routes,
            site.doors,
        )
        found = found._replace(squares=site.floor.squares_at(found.x, found.y))
        given = *own.T, site.floor.squares_at(*own.T), np.zeros(len(own))
        return parking.Places._make(map(np.concatenate, zip(found, given)))

    @cached_property
    def place_rooms(self) -> Ints:
        return self._site.rooms_at(self.places.x, self.places.y)

    @cached_property
    def idle_costs(self) -> Floats:
        """What parking at each place adds to its distance. Queues need those by stations."""
        site = self._site
        places = self.places
        near = site.near_a_berth(places.x, places.y, _LEAST_REACH + 0.5)
        costs = places.nuisance + parking.ON_A_ROUTE * site.lane * near
        if own := len(site.tasks.parking or ()):
            costs[:-own] += 1e9
            costs[-own:] = 0
        return costs

    def best_place(self, station: int, taken: np.ndarray, slack: float) -> tuple[int | None, Ints]:
        """The best free place at which to wait for a station, and all up to `slack` m worse."""
        limit, order, costs = self._rankings.get(station) or self._rank(station, 0.0)
        while True:
            busy = taken[order]
            best = None if busy.all() else int(busy.argmin())
            if best is not None and costs[best] + slack <= limit:
                return int(order[best]), order[: costs.searchsorted(costs[best] + slack, "right")]
            if limit == math.inf:
                return None, order
            limit, order, costs = self._rank(station, 1.5 * limit)

    def _rank(self, station: int, limit: float) -> tuple[float, Ints, Floats]:
        """The places whose cost is within a limit, in order. With all of them, it is infinite."""
        site = self._site
        places, field = self.places, site.field(station)
        limit = max(limit, _MOST_REACH * site.lane)
        joined = np.flatnonzero(site.floor.labels[places.squares] == field.region)
        costs = field.to(places.x, places.y, limit, places.squares)
        costs = (costs + _NUISANCE_IN_A_QUEUE * places.nuisance)[joined]
        best = np.argsort(costs, kind="stable")[: np.count_nonzero(costs <= limit)]
        limit = math.inf if len(best) == len(joined) else limit
        self._rankings[station] = limit, joined[best], costs[best]
        return self._rankings[station]

    def reach(self, station: int) -> float:
        """The driving distance at which a robot asks for a berth. It has the queue's front."""
        site = self._site
        if math.isnan(self._reaches[station]):
            field, places = site.field(station), self.places
            spread = float(distance(*site.berths[station].T, *site.docks[station]).max())
            most = spread + _MOST_REACH * site.lane
            near = field.to(places.x, places.y, most, places.squares)
            costs = near + _NUISANCE_IN_A_QUEUE * places.nuisance
            front = near[np.argsort(costs, kind="stable")[: self.fronts[station]]]
            farthest = front[np.isfinite(front)].max(initial=0.0) + site.lane
            self._reaches[station] = max(self.least_reaches[station], farthest)
        return float(self._reaches[station])

    def reaches(self, stations: Ints) -> Floats:
        for station in stations[np.isnan(self._reaches[stations])].tolist():
            self.reach(station)
        return self._reaches[stations]

    @cached_property
    def lines(self) -> dict[int, Floats]:
        """(n, 2): where robots line up for each station in a one-way aisle with no place by it."""
        site = self._site
        found, floor, places = {}, site.floor, self.places
        for station, square in enumerate(floor.squares_at(*site.docks.T).tolist()):
            if not (site.one_ways and (along := floor.traffic[square]).any()):
                continue
            berths, limit = site.berths[station], self.least_reaches[station] - self._stopping
            last = berths[(berths * along).sum(axis=1).argmin()]
            line = last - site.lane * np.multiply.outer(_LINE, along)
            clear = ~floor.obstacles.touch_discs(line[:, 0], line[:, 1], floor.radius)
            line = line[np.logical_and.accumulate(clear)]
            near = site.field(station).to(places.x, places.y, limit, places.squares)
            if len(line) and np.isinf(near).all():
                found[station] = line
        return found

    @cached_property
    def least_reaches(self) -> Floats:
        """For each station, the distance from which a robot can stop well short of its berths."""
        spreads = [distance(*berths.T, *berths[0]).max() for berths in self._site.berths]
        return np.array(spreads) + _LEAST_REACH * self._site.lane + self._stopping

"""Plans a route around the walls for each agent with a goal, as a cost-to-go table on a roadmap."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.enums import Driver, Trait
from unisim_ros.engine.device.columns import Columns, HostColumns, Table
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.maps.door_routes import with_closed_doors
from unisim_ros.engine.maps.roadmap import (
    MAX_NODES,
    Roadmap,
    RoadmapCache,
    load_roadmaps,
    run_workers,
)

_PART = 1 << 24  # from which costs count where the goal is shut off; see maps/navigation.hpp
_MOST_NODES_ROUTED = 8192  # with a route to each, which takes 256 MB
_SPARE_ROADMAPS = 16  # for states of the doors that may come again


def in_fleet(columns: Columns | HostColumns) -> Any:
    """As the kernels' function of that name. The fleet's planner finds these agents' routes."""
    driver, traits = columns.read_shared("driver"), columns.read_shared("traits")
    commanded = (driver == Driver.COMMAND) | (driver == Driver.FILTER)
    return (driver == Driver.FLEET) | commanded & (traits >> Trait.COORDINATED & 1 == 1)


class Navigation:
    """The roadmaps and routes on one device. Goals with the same goal node share a route.

    All of it follows from the walls, the closed doors, a radius and a goal, so snapshots do not
    store it.
    """

    def __init__(self, memory: Memory, roadmaps: RoadmapCache, doors: Floats) -> None:
        self._memory, self._cache, self._doors = memory, roadmaps, doors
        self.closed_doors = np.zeros((1, 0), bool)  # (worlds, doors)
        self.stale = True  # an agent may have a goal and no route
        self._forget()

    def _forget(self) -> None:
        # By size and closed doors, in the device's order.
        self._roadmaps: dict[tuple[float, bytes], Roadmap] = {}
        self._first_cost = np.empty((0, MAX_NODES), np.int64)  # by roadmap and goal node, or -1
        self._costs = self._cost_capacity = 0

    def route(self, columns: Columns | HostColumns) -> None:
        """Gives a route to each agent that has a goal and no route."""
        x, y = columns.read("goal_x"), columns.read("goal_y")
        if len(self._doors) and len(self._roadmaps) > _SPARE_ROADMAPS:
            in_use = np.unique(columns.read("roadmap")[~np.isnan(x)])
            if len(self._roadmaps) > _SPARE_ROADMAPS + 2 * len(in_use):
                self._forget()
                columns.write(None, route=-1)
        indices = np.flatnonzero(~np.isnan(x) & (columns.read("route") < 0) & ~in_fleet(columns))
        if not len(indices):
            return
        worlds = columns.read("world")[indices] if len(self._doors) else None
        half_widths = columns.read("half_width")[indices]
        radii = np.where(half_widths > 0, half_widths, columns.read("radius")[indices])
        routes = self._routes_to(radii, x[indices], y[indices], worlds)
        has_node = routes["goal_node"] >= 0  # unless its roadmap is empty
        indices, routes = indices[has_node], routes[has_node]
        columns.write(indices, roadmap=routes["roadmap"], route=self._first_costs(routes))

    def routes_for(self, table: Table) -> Table:
        """The columns of the routes that agents with these columns would get."""
        routes = {"route": np.full(table["x"].shape, -1), "roadmap": np.zeros_like(table["id"])}
        self.route(HostColumns({**table, **routes}))
        return routes

    def routes_to_nodes(self, radius: float) -> tuple[int, Ints] | None:
        """The roadmap for that radius, and the route to each node, for a kernel that sets goals.

        None if they would take too much memory, or depend on the doors.
        """
        if len(self._doors):
            return None
        (roadmap,) = self._roadmaps_for(np.array([radius]), None).tolist()
        if (nodes := len(list(self._roadmaps.values())[roadmap].nodes)) > _MOST_NODES_ROUTED:
            return None
        routes: Any = np.zeros(nodes, layout.BUFFERS["navigation.routes"])
        routes["roadmap"], routes["goal_node"] = roadmap, np.arange(nodes)
        return roadmap, self._first_costs(routes)

    def set_closed_doors(self, closed: NDArray[np.bool_], columns: Columns) -> None:
        """(worlds, doors). The agents of the worlds in which that differs get new routes."""
        before, self.closed_doors = self.closed_doors, closed
        if before.shape != closed.shape:
            self._memory.allocate("zones.closed", closed.size)
            indices = None
        elif (changed := (before != closed).any(axis=1)).any():
            indices = np.flatnonzero(changed.repeat(columns.count // len(closed)))
        else:
            return
        self._memory.write("zones.closed", closed.astype(np.int32).reshape(-1))
        columns.write(indices, route=-1)
        self.stale = True

    def connects(self, radius: float, start: tuple[float, float], ends: Floats) -> bool:
        """Whether the roadmap has a way from `start` to any of `ends`, (n, 2), with doors open."""
        x, y = np.vstack((ends, start)).T
        routes = self._routes_to(np.full(len(x), radius), x, y)
        if (routes["goal_node"] < 0).any():
            return True
        indices = np.unique(self._first_costs(routes[:-1])) + routes["goal_node"][-1]
        costs = self._memory.read("navigation.costs", int(indices[-1]) + 1)
        return bool((costs[indices] < _PART).any())

    def _routes_to(self, radii: Floats, x: Floats, y: Floats, worlds: Ints | None = None) -> Any:
        """The kernels' routes to these points, each with its goal node."""
        routes: Any = np.zeros(len(radii), layout.BUFFERS["navigation.routes"])
        routes["roadmap"] = self._roadmaps_for(radii, worlds)
        routes["x"], routes["y"] = x, y
        self._send(routes)
        self._memory.run((Launch("find_goal_nodes"),), len(routes))
        return self._memory.read("navigation.routes", len(routes))

    def _first_costs(self, routes: Any) -> Ints:
        """Where each route's cost-to-go table begins. Missing tables are computed."""
        keys = routes["roadmap"] * MAX_NODES + routes["goal_node"]
        known = self._first_cost.reshape(-1)
        new, examples = np.unique(keys, return_index=True)
        if (missing := known[new] < 0).any():
            known[new[missing]] = self._measure(routes[examples[missing]])
        return np.asarray(known[keys])

    def _roadmaps_for(self, radii: Floats, worlds: Ints | None) -> Ints:
        """Without `worlds`, all doors are open."""
        sizes, which = np.unique(self._cache.sizes_for(radii), return_inverse=True)
        keys = [(size, bytes(len(self._doors))) for size in sizes.tolist()]
        if worlds is not None:
            rows = np.column_stack((which, self.closed_doors[worlds]))
            rows, which = np.unique(rows, axis=0, return_inverse=True)
            keys = [(keys[size][0], bytes(closed)) for size, *closed in rows.tolist()]
        if new := [key for key in keys if key not in self._roadmaps]:
            made = {key: self._roadmap(*key) for key in new}
            self._roadmaps.update(made)
            self._first_cost = np.vstack((self._first_cost, np.full((len(new), MAX_NODES), -1)))
            load_roadmaps(self._memory, list(self._roadmaps.values()))
        order = list(self._roadmaps)
        return np.array([order.index(key) for key in keys])[which.reshape(-1)]

    def _roadmap(self, size: float, closed: bytes) -> Roadmap:
        roadmap, doors = self._cache.roadmap(size, self._memory), np.flatnonzero(list(closed))
        return with_closed_doors(roadmap, self._doors[doors]) if len(doors) else roadmap

    def _send(self, routes: Any) -> None:
        self._memory.load("navigation.routes", routes)
        self._memory.set("navigation.", route_count=len(routes))

    def _measure(self, routes: Any) -> Ints:
        """Computes these routes' cost-to-go tables, and returns where each begins."""
        memory = self._memory
        nodes = np.array([len(roadmap.nodes) for roadmap in self._roadmaps.values()])
        lengths = nodes[routes["roadmap"]]
        routes["first_cost"] = self._costs + np.cumsum(lengths) - lengths
        needed = self._costs + int(lengths.sum())
        if needed > self._cost_capacity:
            kept = memory.read("navigation.costs", self._costs) if self._costs else None
            capacity = min(max(needed, 2 * self._cost_capacity), int((nodes * nodes).sum()))
            memory.allocate("navigation.costs", capacity)
            if kept is not None:
                memory.write("navigation.costs", kept)
            self._cost_capacity = capacity
        self._send(routes)
        run_workers(memory, "measure_routes", len(routes), 2 * int(lengths.max()))
        self._costs = needed
        return np.asarray(routes["first_cost"])

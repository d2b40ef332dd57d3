"""The changes that shrinking makes to a scenario's data. None of them alters its argument."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from unisim_ros.engine import Simulation
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.plain import Data
from unisim_ros.scenario.schema.tasks.wander import MAX_PLACES
from unisim_ros.scenario.schema.top_level import task_takers

Part = tuple[str, int]  # a top-level key, and an index if that has a list

DECIMALS = 2
_LISTS = ("agents", "crowds", "walls", "zones", "doors", "triggers")


def parts_of(data: Data, kept: Collection[str], keeps_map: bool) -> list[Part]:
    """All that can be removed, which is not the agents with the names in `kept`."""
    parts = [(key, index) for key in _LISTS for index in range(len(data[key]))]
    parts = [(k, i) for k, i in parts if k != "agents" or data[k][i]["name"] not in kept]
    return parts + [("map", 0)] * bool(data["map"] and not keeps_map)


def without(data: Data, parts: Collection[Part]) -> Data:
    gone = set(parts)
    lists = {k: [item for i, item in enumerate(data[k]) if (k, i) not in gone] for k in _LISTS}
    return {**data, **lists, "map": None if ("map", 0) in gone else data["map"]}


def with_listed_agents(data: Data) -> Data:
    """Each agent is listed with its name, its start and what it has drawn from `randomize`.

    All of these depend on an agent's id or on the other agents, and so would change with a removal.
    """
    sim = Simulation(Scenario.from_dict(data, stored=True), "cpu", threads=1)
    state, agents, takes_tasks = sim.state, [], task_takers(sim.scenario)
    for row, name in enumerate(sim.agents.names):
        spec = sim.agents.spec(row)
        keys: Data = {**spec.to_dict(), "name": name, "randomize": {}}
        if row >= len(data["agents"]):
            keys |= {each: getattr(state, each).item(row) for each in ("x", "y", "theta")}
            # A stated goal would come before its first task or walk.
            if np.isfinite(state.goal_x[row]) and not (spec.wander or takes_tasks(spec)):
                keys["goal"] = [state.goal_x.item(row), state.goal_y.item(row)]
        for key, _, _ in spec.randomize:
            section, _, inner = key.rpartition(".")
            value = sim.parameter(key).item(row)
            if section:
                keys[section] = {**(keys[section] or {}), inner: value}
            else:
                keys[key] = value
        agents.append(keys)
    defaults = {name: value for name, value in data["defaults"].items() if name != "randomize"}
    return {**data, "defaults": defaults, "agents": agents, "crowds": []}


def with_walks(data: Data, walks: Mapping[str, Sequence[Sequence[float]]]) -> Data:
    """The listed agents of these names, which wander, go to these places in turn.

    A place that is drawn depends on the agent's id and on the time, so any removal would change it.
    """

    def walking(keys: Data) -> Data:
        places = [list(place) for place in walks[keys["name"]]][:MAX_PLACES]
        if len(places) == 1:
            places.append([keys["x"], keys["y"]])  # a scenario needs two
        return {**keys, "wander": {**keys["wander"], "places": places, "order": "loop"}}

    agents = [walking(keys) if keys["name"] in walks else keys for keys in data["agents"]]
    return {**data, "agents": agents}


def with_unstated_tolerances(data: Data) -> Data:
    """A recording stores a goal tolerance that was not stated as the agent's radius."""
    if "goal_tolerance" in data["defaults"]:
        return data
    agents = [
        {name: v for name, v in keys.items() if (name, v) != ("goal_tolerance", keys["radius"])}
        for keys in data["agents"]
    ]
    return {**data, "agents": agents}


def with_single_edges(data: Data) -> Data:
    """Each polyline becomes a wall for each of its edges."""
    walls = [
        {**wall, "points": list(points)}
        for wall in data["walls"]
        for points in ([wall["points"]] if wall["closed"] else pairwise(wall["points"]))
    ]
    return {**data, "walls": walls}


def with_starts(data: Data, poses: Mapping[str, Sequence[float]]) -> Data:
    """The agents of these names start at these x, y and theta."""
    agents = [
        {**keys, **dict(zip(("x", "y", "theta"), poses.get(keys["name"], ())))}
        for keys in data["agents"]
    ]
    return {**data, "agents": agents}


def with_round_poses(data: Data) -> Data:
    def rounded(keys: Data) -> dict[str, Any]:
        pose = {name: round(keys[name], DECIMALS) + 0.0 for name in ("x", "y", "theta")}
        if (wander := keys["wander"]) and wander["places"]:
            places = [[round(x, DECIMALS) for x in place] for place in wander["places"]]
            pose["wander"] = {**wander, "places": places}
        return {**pose, "goal": keys["goal"] and [round(x, DECIMALS) for x in keys["goal"]]}

    return {**data, "agents": [{**keys, **rounded(keys)} for keys in data["agents"]]}

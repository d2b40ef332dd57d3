"""Converts a scenario's data to the form of release 0.1.0, so that old and new ones compare."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from unisim_ros.scenario.parsing.keys import write_keys
from unisim_ros.scenario.schema.agents import AgentSpec
from unisim_ros.scenario.schema.sensors import Lidar, Odometry

# An agent's keys in format 1. This list never changes.
_AGENT_KEYS = {
    *("name", "x", "y", "z", "theta", "model", "control", "substeps", "radius", "footprint"),
    *("height", "max_speed", "max_ang_vel", "max_accel", "max_ang_accel", "max_steer", "l_f"),
    *("l_r", "mass", "gravity", "arm_length", "thrust_max", "torque_coeff", "inertia_x"),
    *("inertia_y", "inertia_z", "driver", "goal", "goal_tolerance", "command", "yields"),
    *("brake_only", "command_latency", "topics", "lidar", "odometry", "lane", "route", "racer"),
    *("dynamics", "scale", "plugin", "randomize"),
}
# In that release's order, on which a sweep's digest depends.
_LIDAR_KEYS = ("beams", "range", "min_range", "rate", "fov", "x", "y", "theta", "noise", "frame")
_ODOMETRY_KEYS = {"linear_drift", "angular_drift"}
_UNSTATED = {"command_latency": 0.0}  # what format 1 has in place of None


def _added(section: object, old: Container[str]) -> dict[str, Any]:
    """The keys that format 1 lacks, each with the value that it has unless it is used."""
    return {name: value for name, value in write_keys(section).items() if name not in old}


_ADDED_TO_AGENTS = _added(AgentSpec(), _AGENT_KEYS)
_ADDED_TO_AGENTS |= {"tasks": None, "zones": [], "doors": []}  # of the top level
_ADDED_UNDER = {
    "lidar": _added(Lidar(), _LIDAR_KEYS),
    "odometry": _added(Odometry(), _ODOMETRY_KEYS),
}


def as_format_1(data: Any, under: str = "") -> Any:
    """A scenario's data without the later keys that it does not use."""
    if isinstance(data, dict):
        added = _ADDED_UNDER.get(under, _ADDED_TO_AGENTS)
        if under == "lidar":
            data = {**{k: data[k] for k in _LIDAR_KEYS if k in data}, **data}
        used = {k: _UNSTATED.get(k) if value is None else value for k, value in data.items()}
        return {
            k: data[k] if k == "options" else as_format_1(value, k)
            for k, value in used.items()
            if k not in added or value != added[k]
        }
    return [as_format_1(item, under) for item in data] if isinstance(data, list | tuple) else data

"""The messages that carry a whole fleet or a map, packed as CDR."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unisim_ros.engine import NOBODY, Agents, Simulation, State
from unisim_ros.scenario import OccupancyMap
from unisim_ros.wire.cdr import Writer, stamp
from unisim_ros.wire.poses import pose_table, poses

MAP_FRAME = "map"
Floats = NDArray[np.float64]


class Moment(NamedTuple):
    """What some messages need of a simulation. No later step or input changes it."""

    time_ns: int
    steps: int
    collision_count: int
    agents: Agents
    state: State

    @classmethod
    def of(cls, sim: Simulation) -> Moment:
        return cls(sim.time_ns, sim.steps, sim.collision_count, sim.agents, sim.state)


def _begin(sim: Simulation | Moment) -> Writer:
    return Writer().header(stamp(sim.time_ns), MAP_FRAME)


def pose_array(sim: Simulation | Moment) -> bytes:
    return _begin(sim).sequence(poses(sim.state)).finish()


def fleet_state(sim: Simulation | Moment, resets: int) -> bytes:
    state = sim.state
    writer = _begin(sim).values("QQI", sim.steps, sim.collision_count, resets)
    writer.sequence(state.id, "<i8")
    for column in (state.x, state.y, state.z, state.theta, state.v, state.omega, state.lateral):
        writer.sequence(column)
    return writer.finish()


def _by_agent(sim: Simulation, columns: Iterable[Floats]) -> bytes:
    writer = _begin(sim).values("Q", sim.steps).sequence(sim.agents.ids, "<i8")
    for column in columns:
        writer.sequence(column)
    return writer.finish()


def fleet_attitude(sim: Simulation) -> bytes:
    names = ("roll", "pitch", "roll_rate", "pitch_rate", "vz", "steer")
    return _by_agent(sim, (getattr(sim.state, name) for name in names))


def fleet_telemetry(sim: Simulation) -> bytes:
    telemetry = sim.telemetry()
    names = ("speed", "acceleration", "slip_angle", "energy", "time_to_collision")
    return _by_agent(sim, (telemetry[name] for name in names))


def leaderboard(sim: Simulation, samples: int) -> bytes:
    """With a forecast from this many samples."""
    board = sim.leaderboard()
    writer = _begin(sim).values("Q", sim.steps).sequence(board["id"], "<i8")
    writer.strings([sim.agents.name_of(agent) for agent in board["id"].tolist()])
    writer.sequence(board["position"], "<u4").sequence(board["laps"], "<i4")
    for name in ("progress", "gap", "last_lap", "best_lap", "finish_time"):
        writer.sequence(board[name])
    forecast = sim.forecast(samples)
    by_id = np.argsort(forecast["id"])
    rows = by_id[np.searchsorted(forecast["id"], board["id"], sorter=by_id)]
    for name in ("win_probability", "expected_position", "expected_finish_time"):
        writer.sequence(forecast[name][rows])
    return writer.finish()


def action_bounds(sim: Simulation) -> bytes:
    low, high = sim.action_bounds
    writer = _begin(sim).sequence(sim.agents.ids, "<i8").values("I", sim.action_width)
    return writer.sequence(low.ravel()).sequence(high.ravel()).finish()


def fleet_command(sim: Simulation, velocities: Floats) -> bytes:
    """`velocities` is (agents, 2): v and omega in id order."""
    writer = Writer().values("Q", sim.steps).sequence(sim.agents.ids, "<i8")
    writer.sequence(velocities[:, 0]).sequence(velocities[:, 1])
    return writer.sequence(()).sequence(()).finish()


def fleet_proximity(sim: Simulation) -> bytes:
    near = sim.proximity()
    writer = _begin(sim).values("Q", sim.steps).sequence(near["id"], "<i8")
    writer.sequence(near["clearance"]).sequence(near["nearest"], "<i8")
    return writer.sequence(near["time_to_collision"]).sequence(near["threat"], "<i8").finish()


def fleet_info(sim: Simulation) -> bytes:
    agents = sim.agents
    ids = agents.ids.tolist()
    specs = [agents.specs.specs[row] for row in agents.spec_rows.tolist()]
    writer = _begin(sim).values("d", sim.dt).sequence(ids, "<i8").strings(agents.names)
    writer.strings([spec.model for spec in specs]).strings([spec.driver for spec in specs])
    writer.sequence(agents.radius).sequence(agents.max_speed).sequence(agents.max_ang_vel)
    writer.sequence([spec.topics for spec in specs], "u1")
    outlines = [(i, spec.footprint) for i, spec in zip(ids, specs, strict=True) if spec.footprint]
    writer.values("I", len(outlines))
    for agent, points in outlines:
        x, y = np.transpose(points)
        writer.values("q", agent).sequence(x).sequence(y)
    return writer.finish()


def _begin_list(sim: Simulation | Moment, sequence: int, resets: int, length: int) -> Writer:
    return _begin(sim).values("QQII", sim.steps, sequence, resets, length)


def _rows(records: NDArray[Any], columns: str) -> Iterator[tuple[Any, ...]]:
    places = map((records.dtype.names or ()).index, columns.split())
    return map(itemgetter(*places), np.asarray(records).tolist())


def _name(sim: Simulation | Moment, agent: int) -> str:
    return "" if agent == NOBODY else sim.agents.name_of(agent)


def collision_array(
    sim: Simulation | Moment, records: NDArray[Any], sequence: int, resets: int
) -> bytes:
    """`records` are collisions as `Simulation.step` returns them."""
    writer = _begin_list(sim, sequence, resets, len(records))
    for a, b, time, step, x, y, nx, ny, speed in _rows(records, "a b time step x y nx ny speed"):
        writer.values("qqdQ7d", a, b, time, step, x, y, 0.0, nx, ny, 0.0, speed)
        writer.string(_name(sim, a)).string(_name(sim, b))
    return writer.finish()


def event_array(
    sim: Simulation | Moment, records: NDArray[Any], sequence: int, resets: int
) -> bytes:
    """`records` are events as `Simulation.step` returns them."""
    writer = _begin_list(sim, sequence, resets, len(records))
    for a, b, time, step, x, y, value, kind, cause in _rows(
        records, "a b time step x y value kind cause"
    ):
        writer.values("qqdQ4d", a, b, time, step, x, y, 0.0, value)
        writer.string(kind).string(cause).string(_name(sim, a)).string(_name(sim, b))
    return writer.finish()


def occupancy_grid(occupancy: OccupancyMap) -> bytes:
    height, width = occupancy.grid.shape
    x, y, yaw = occupancy.origin
    writer = Writer().header(stamp(0), MAP_FRAME)
    writer.values("iIfII", 0, 0, occupancy.resolution, width, height)
    writer.values("7d", *pose_table([x], [y], [0.0], [yaw])[0])
    return writer.sequence(occupancy.grid.ravel(), "i1").finish()

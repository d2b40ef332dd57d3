"""Explains in words why an agent is not moving. The engine's `Trouble` comes first."""

from __future__ import annotations

import numpy as np

from unisim_ros.engine import WALL, AgentOrders
from unisim_ros.scenario import AgentSpec
from unisim_ros.scenario.schema.drivers import COMMANDED, ON_LINES, TO_GOALS
from unisim_ros.web.drawing.frame import Frame
from unisim_ros.web.drawing.shapes import circle, direction
from unisim_ros.web.drawing.warehouse import reason_to_stand

STANDING = 0.01  # of its speed limit
_CANDIDATES = 24  # of the nearest agents, for the one that is in the way


def _is_moving(frame: Frame, row: int) -> bool:
    state = frame.sim.state
    speed = np.linalg.norm([state.v[row], state.lateral[row], state.vz[row]])
    return bool(speed > STANDING * frame.agents.max_speed[row])


def state_of(frame: Frame, row: int, to_goal: float, near: np.void) -> str:
    """`near` is its record of `Simulation.proximity`."""
    sim = frame.sim
    state, spec = sim.state, sim.agents.spec(int(sim.state.id[row]))
    orders, v = sim.orders(int(state.id[row])), frame.commands[row, 0]
    slow, moving = STANDING * frame.agents.max_speed[row], _is_moving(frame, row)
    trouble = frame.troubles.get(int(state.id[row]))
    if trouble and trouble.kind == "stuck":
        return trouble.summary
    if moving and orders.pit > 0:
        return f"braking for a pit stop of {orders.pit:.1f} s"
    if moving or abs(state.omega[row]) > 0.05:
        return "moving" if moving else "turning on the spot"
    if not trouble and (at_work := reason_to_stand(frame, row)):
        return f"stopped: {at_work}"
    if to_goal <= spec.goal_tolerance and spec.driver not in ON_LINES:
        return "stopped at its goal"
    if orders.pit > 0:
        return f"stopped: it is at a pit stop for another {orders.pit:.1f} s"
    if spec.driver in COMMANDED:
        if not orders.commanded:
            return "stopped: it has no command, or that has timed out"
        if abs(v) <= slow:
            return "stopped: it is commanded to"
    elif spec.driver in TO_GOALS and np.isnan(to_goal) and np.isnan(v):
        return "stopped: it has no goal"
    elif spec.driver in TO_GOALS and trouble:
        return f"stopped: its goal is unreachable, {trouble.reason}"
    reason = _by_its_orders(spec, orders) if spec.driver in ("lane", "route") else None
    if sim.steps:
        reason = reason or _by_a_body(frame, row, spec, near) or _by_its_line(frame, row, spec)
    return f"stopped: {reason}" if reason else "standing"


def _by_its_orders(spec: AgentSpec, orders: AgentOrders) -> str | None:
    keys = spec.route if spec.driver == "route" else spec.lane
    if spec.driver == "route" and spec.route:
        count = len(spec.route.waypoints)
        if orders.reached >= count and (spec.route.mode == "once" or count < 2):
            return "it is at the end of its route"
        if orders.pause > 0:
            return f"it waits at a waypoint for another {orders.pause:.1f} s"
    speed = (keys and keys.speed) if orders.speed is None else orders.speed
    return "its speed is set to 0" if speed == 0 else None


def _by_a_body(frame: Frame, row: int, spec: AgentSpec, near: np.void) -> str | None:
    """One in its way comes before one that is only nearer, as in the next lane."""
    scenario, radius = frame.sim.scenario, frame.agents.radius[row]
    close, nearest = max(radius, 2 * scenario.avoidance.margin), int(near["nearest"])
    if spec.driver in ON_LINES:
        if (ahead := _in_the_way(frame, row, 1, _room(frame, row, spec))) is not None:
            return f"it waits behind {frame.agents.name_of(ahead)}"
        if spec.driver != "route" and near["clearance"] > 0.1 * radius:
            return None
    if not near["clearance"] < close:
        return None
    blocker = _in_the_way(frame, row, -1 if frame.commands[row, 0] < 0 else 1, close)
    if blocker is None:
        blocker = WALL if _faces_a_wall(frame, row, spec, nearest) else nearest
    how = "its filter holds it back from" if spec.driver == "filter" else "blocked by"
    return f"{how} {frame.agents.name_of(blocker)}"


def _faces_a_wall(frame: Frame, row: int, spec: AgentSpec, nearest: int) -> bool:
    """A commanded agent cannot be held up by one that it is leaving."""
    scenario = frame.sim.scenario
    if nearest == WALL or spec.driver not in COMMANDED:
        return False
    other = frame.positions[frame.agents.index_of(nearest)] - frame.positions[row]
    closing = other[:2] @ direction(frame.sim.state.theta[row]) * frame.commands[row, 0]
    return bool(closing <= 0 and (scenario.walls or scenario.map is not None))


def _by_its_line(frame: Frame, row: int, spec: AgentSpec) -> str | None:
    scenario = frame.sim.scenario
    if spec.driver == "lane":
        lines = [line for road in scenario.roads for line in road.lines if not line.closed]
        ends = np.reshape([(line.stations.x[-1], line.stations.y[-1]) for line in lines], (-1, 2))
        room = frame.agents.radius[row] + _room(frame, row, spec)
        if (np.hypot(*(ends - frame.positions[row, :2]).T) < room).any():
            return "its lane ends here"
    if spec.racer and scenario.track:
        board = frame.sim.leaderboard()
        if np.isfinite(board["finish_time"][board["id"] == frame.agents.ids[row]]).any():
            return "it has finished"
    return None


def _room(frame: Frame, row: int, spec: AgentSpec) -> float:
    """The longest gap at which a driver on a line stands, with its room to pull out."""
    radii = 10 if spec.driver == "racer" else 4
    return float(radii * frame.agents.radius[row] + (spec.lane.min_gap if spec.lane else 0))


def _in_the_way(frame: Frame, row: int, sign: int, reach: float) -> int | None:
    """The id of the first agent within `reach` in the strip ahead of it, or behind it for -1."""
    theta = frame.sim.state.theta
    rows = frame.nearest(frame.positions[row], _CANDIDATES)
    rows = rows[(rows != row) & frame.level_with(row, rows)]

    def box(other: int) -> np.ndarray:
        """The least and the most of its outline, ahead and aside."""
        footprint = frame.agents.spec(int(frame.agents.ids[other])).footprint
        outline = np.array(footprint) if footprint else frame.agents.radius[other] * circle(16)
        offset = complex(*(frame.positions[other] - frame.positions[row])[:2])
        seen = (offset + outline @ (1, 1j) * np.exp(1j * theta[other])) * np.exp(-1j * theta[row])
        return np.sort(sign * np.column_stack((seen.real, seen.imag)), axis=0)[[0, -1]]

    (_, right), (front, left) = box(row)
    gaps = {}
    for other in rows.tolist():
        (back, its_right), (its_front, its_left) = box(other)
        if its_front > front and back - front < reach and its_left > right and its_right < left:
            gaps[int(frame.agents.ids[other])] = back - front
    return min(gaps, key=gaps.__getitem__, default=None)

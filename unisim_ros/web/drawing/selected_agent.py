"""The selected agent's lidar, velocity obstacles and repulsion field, and its table of facts."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from unisim_ros.engine import NOBODY
from unisim_ros.engine.racing import repulsion
from unisim_ros.engine.sensors.lidar import body_angles
from unisim_ros.scenario import Lidar
from unisim_ros.scenario.schema.drivers import ON_LINES
from unisim_ros.scenario.schema.models import GRAVITY
from unisim_ros.web.drawing import warehouse
from unisim_ros.web.drawing.frame import Frame
from unisim_ros.web.drawing.overlays import lookahead
from unisim_ros.web.drawing.shapes import (
    BLUE,
    MINT,
    RED,
    VIOLET,
    WHITE,
    Lines,
    Shapes,
    Solid,
    arrows,
    direction,
    lifted,
    patches,
    rings,
    segments,
)
from unisim_ros.web.drawing.stop_reasons import state_of

LAYERS = ("Lidar", "Velocity obstacles", "Repulsion")
MAX_BEAMS = 360  # drawn
_CONE_RAYS, _FIELD_POINTS = 13, 35


def shapes_of(frame: Frame, row: int, layers: Collection[str]) -> Shapes:
    sim = frame.sim
    state, centre, radius = sim.state, frame.positions[row], frame.agents.radius[row]
    shapes: Shapes = {"halo": Lines(rings(centre[None], 1.35 * radius), WHITE, 2.5)}
    shapes |= warehouse.plan_shapes(frame, row)
    if np.isfinite(state.goal_x[row]) and "plan" not in shapes:
        way = np.linspace((state.goal_x[row], state.goal_y[row], centre[2]), centre, 40)
        shapes["way"] = Lines(segments(way)[::2], WHITE, 1.0)
    if "Lidar" in layers:
        shapes.update(_lidars(frame, row))
    if "Velocity obstacles" in layers:
        shapes.update(_cones(frame, row))
    if "Repulsion" in layers:
        shapes.update(_repulsion(frame, row))
    return shapes


def _repulsion(frame: Frame, row: int) -> Shapes:
    """Arrows on a grid. The push spans orders of magnitude, so they grow with its fourth root."""
    id, centre = int(frame.agents.ids[row]), frame.positions[row]
    if not (reach := repulsion.reach(frame.sim, id)):
        return {}
    half = 5 * frame.agents.radius[row] + reach
    line, spacing = np.linspace(-half, half, _FIELD_POINTS, retstep=True)
    points = centre[:2] + np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
    push = repulsion.field(frame.sim, id, points)
    size = np.maximum(np.hypot(*push.T), 1e-300)[:, None]
    vectors = 1.1 * spacing * push / size * (size / GRAVITY) ** 0.25
    starts = lifted(points, centre[2] + 0.05 * reach)
    return {"repulsion": Lines(arrows(starts, vectors, 0.3 * spacing), VIOLET, 1.0)}


def _lidars(frame: Frame, row: int) -> Shapes:
    lidars = frame.sim.agents.spec(int(frame.sim.state.id[row])).sensors("lidar")
    if not lidars:
        return {}
    returns, fans = map(np.concatenate, zip(*(_scan(frame, row, lidar) for lidar in lidars)))
    return {"returns": Lines(returns, MINT, 3.0), "beams": Solid(patches(fans), MINT, 0.1)}


def _scan(frame: Frame, row: int, lidar: Lidar) -> tuple[np.ndarray, np.ndarray]:
    """A mark for each return, and the triangles of the free area."""
    sim = frame.sim
    id, theta = int(sim.state.id[row]), sim.state.theta[row]
    beams = np.arange(0, lidar.beams, -(-lidar.beams // MAX_BEAMS))
    ranges = sim.scan([id], lidar.name)[0][beams]
    first, increment = body_angles(lidar)
    rays = lifted(direction(theta + first + beams * increment))
    (cos, sin), radius = direction(theta), frame.agents.radius[row]
    mount = (cos * lidar.x - sin * lidar.y, sin * lidar.x + cos * lidar.y, 0.4 * radius)
    origin = frame.positions[row] + mount
    ends = origin + rays * ranges.clip(lidar.min_range, lidar.range)[:, None]
    hit = np.isfinite(ranges)
    returns = np.stack((ends[hit] - 0.25 * radius * rays[hit], ends[hit]), axis=1)
    fan = np.stack((np.broadcast_to(origin, ends.shape), np.roll(ends, 1, axis=0), ends), axis=1)
    return returns, fan if lidar.fov == 2 * np.pi else fan[1:]


def velocity_obstacles(frame: Frame, row: int) -> tuple[np.ndarray, np.ndarray]:
    """For each neighbour, the velocities that would touch its disc within the horizon.

    Returns (neighbours, rays, 2, 2): across each cone, the slowest such velocity and a fast one, in
    the frame `map`; and whether the agent's own velocity is in it.
    """
    options = frame.sim.scenario.avoidance
    radius, speed = frame.agents.radius, frame.agents.max_speed[row]
    rows = frame.nearest(frame.positions[row], options.max_neighbors + 1)
    offset = frame.positions[rows] - frame.positions[row]
    distance, size = np.hypot(*offset[:, :2].T), radius[rows] + radius[row]
    reach = max(options.range, speed * options.horizon)
    near = (rows != row) & (distance <= reach) & frame.level_with(row, rows)
    rows, offset, size = rows[near], offset[near, :2], size[near, None]
    distance = np.maximum(distance[near, None], size)
    across = np.arcsin(size / distance) * np.linspace(-1, 1, _CONE_RAYS)
    depth = np.sqrt(np.maximum(size**2 - (distance * np.sin(across)) ** 2, 0))
    slowest = (distance * np.cos(across) - depth) / options.horizon
    fast = np.maximum(slowest.max(axis=1, keepdims=True), speed) + 0.4 * speed + 0 * slowest
    rays = direction(np.arctan2(offset[:, 1:], offset[:, :1]) + across)
    theirs = frame.velocities(rows)
    cones = theirs[:, None, None] + np.stack((slowest, fast), axis=-1)[..., None] * rays[:, :, None]

    closing = frame.velocities(np.array([row])) - theirs
    when = (offset * closing).sum(axis=1) / np.maximum((closing**2).sum(axis=1), 1e-300)
    miss = np.hypot(*(offset - when.clip(0, options.horizon)[:, None] * closing).T)
    return cones, (when > 0) & (miss <= size[:, 0])


def _cones(frame: Frame, row: int) -> Shapes:
    """Drawn from the agent at the scale of its arrows, so an arrow's tip in a cone is a threat."""
    cones, inside = velocity_obstacles(frame, row)
    if not len(cones):
        return {}
    seconds = lookahead(frame, np.array([row]))[0]
    levels = frame.agents.radius[row] * np.linspace(0.1, 0.2, len(cones))[:, None, None]
    points = frame.positions[row] + lifted(cones * seconds, levels)
    limit = rings(frame.positions[row][None], frame.agents.max_speed[row] * seconds, 64)
    shapes: Shapes = {"speed limit": Lines(limit[::2], BLUE, 1.0)}
    top = frame.positions[row] + (0, 0, 0.25 * frame.agents.radius[row])
    own = frame.velocities(np.array([row])) * seconds
    shapes["velocity"] = Lines(arrows(top[None], own, 0.4 * frame.agents.radius[row]), BLUE, 2.5)
    for name, chosen, colour in (("cones", ~inside, BLUE), ("threats", inside, RED)):
        slow, fast = points[chosen, :, 0], points[chosen, :, 1]
        strips = np.stack((slow[:, :-1], fast[:, :-1], fast[:, 1:], slow[:, 1:]), axis=2)
        outline = np.concatenate((fast[:, :1], slow, fast[:, -1:]), axis=1)
        shapes[name] = Solid(patches(strips), colour, 0.07 if colour == BLUE else 0.25)
        shapes[f"{name} outline"] = Lines(segments(outline), colour, 1.0)
    return shapes


def _figure(value: float) -> str:
    return f"{value:.2f}".replace("-0.00", "0.00")


def facts(frame: Frame, row: int) -> list[tuple[str, str]]:
    """The rows of the inspector's table, as plain text."""
    sim = frame.sim
    state, name = sim.state, sim.agents.name_of
    spec, options = sim.agents.spec(int(state.id[row])), sim.scenario.avoidance
    reach = max(options.range, frame.agents.max_speed[row] * options.horizon)
    near = np.asarray(sim.proximity(min(reach, 1e9)))[row]
    to_goal = np.hypot(state.goal_x[row] - state.x[row], state.goal_y[row] - state.y[row])
    trouble = frame.troubles.get(int(state.id[row]))
    barred = trouble is not None and trouble.kind == "goal_unreachable"
    way = f"{to_goal:.2f} m away" + ", unreachable" * barred

    def twist(v: float, omega: float) -> str:
        return "none" if np.isnan(v) else f"{_figure(v)} m/s, {_figure(omega)} rad/s"

    def body(field: str, figure: str) -> str:
        return "none near" if near[field] == NOBODY else f"{name(int(near[field]))}, {figure}"

    advice = [
        ("commanded", twist(*frame.commands[row, :2])),
        ("suggested", twist(*frame.suggestions[row, :2])),
    ]
    return [
        ("state", state_of(frame, row, to_goal, near)),
        *warehouse.facts(frame, row),
        ("model", f"{spec.model}, driver {spec.driver}"),
        ("position", ", ".join(map(_figure, frame.positions[row])) + " m"),
        ("velocity", twist(state.v[row], state.omega[row])),
        *([] if spec.driver in ON_LINES else advice),
        ("goal", "none" if np.isnan(to_goal) else way),
        ("nearest", body("nearest", f"{near['clearance']:.2f} m")),
        ("threat", body("threat", f"in {near['time_to_collision']:.1f} s")),
    ]

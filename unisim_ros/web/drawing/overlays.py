"""What is drawn round the fleet: trails, goals, velocities, collisions and troubles."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from unisim_ros.web.drawing.bodies import Bodies
from unisim_ros.web.drawing.frame import Frame
from unisim_ros.web.drawing.shapes import (
    AMBER,
    ASPHALT,
    GRID,
    RED,
    WHITE,
    Lines,
    Shapes,
    arrows,
    direction,
    lifted,
    linear,
    rings,
    segments,
)
from unisim_ros.web.history import History

LAYERS = ("Trails", "Goals", "Velocities", "Names")
MAX_DETAILED = 150  # agents with a trail, a goal and velocities: those nearest the view's middle
MAX_CHORD = 6  # radii: the longest straight line that bridges a gap in a trail
BEACON = 0.003  # rad: its radius, as the camera sees it
FLASH = 1.0  # s for which a collision flashes, both of simulated and of real time

_DROPS = np.random.default_rng(0).random((500, 3))


def lookahead(frame: Frame, rows: np.ndarray) -> np.ndarray:
    """The seconds of travel that a velocity's arrow shows: 1, or less for a fast agent."""
    return np.minimum(
        1, 4 * frame.agents.radius[rows] / np.maximum(frame.agents.max_speed[rows], 1e-9)
    )


def details(
    frame: Frame, bodies: Bodies, history: History, rows: np.ndarray, layers: Collection[str]
) -> Shapes:
    shapes: Shapes = {}
    state, radius = frame.sim.state, frame.agents.radius[rows]
    positions, colours = frame.positions[rows], linear(bodies.colours[rows])
    if "Trails" in layers:
        paths = np.concatenate((history.trails(state.id[rows]), positions[:, None]), axis=1)
        fresh = np.linspace(0, 0.8, paths.shape[1])[:, None] ** 1.5
        scenario = frame.sim.scenario
        faded = linear(ASPHALT if scenario.roads or scenario.track else GRID)
        shades = (fresh * colours[:, None] + (1 - fresh) * faded).astype(np.uint8)
        lengths = np.linalg.norm(np.diff(paths, axis=1), axis=2)
        guessed = history.trail_gaps(frame.sim) & (lengths > MAX_CHORD * radius[:, None])
        moved = ((lengths > 0) & ~guessed).ravel()  # and not NaN
        paths[..., 2] += (0.03 + 0.06 * fresh.T) * radius[:, None]  # a faded one covers no other
        shapes["trails"] = Lines(segments(paths)[moved], segments(shades)[moved], 2.5)
    if "Goals" in layers:
        goals = np.column_stack((state.goal_x[rows], state.goal_y[rows], state.z[rows]))
        has = np.isfinite(goals[:, 0])
        shades = np.repeat(colours[has], 2 * 12, axis=0).reshape(-1, 2, 3)
        shapes["goals"] = Lines(rings(goals[has], 0.6 * radius[has], 12), shades)
    if "Velocities" in layers:
        tops = positions + lifted(np.zeros((len(rows), 2)), 1.1 * bodies.heights[rows])
        seconds = lookahead(frame, rows) * ~bodies.on_lines[rows]
        for name, twists, colour, width in (
            ("commanded", frame.commands, AMBER, 3.5),
            ("suggested", frame.suggestions, WHITE, 1.5),
        ):
            # The chord of the arc that it would drive.
            distance, turn = np.nan_to_num(twists[rows, :2]).T * seconds
            length = distance * np.sinc(turn / (2 * np.pi))
            chords = length[:, None] * direction(state.theta[rows] + turn / 2)
            shapes[name] = Lines(arrows(tops, chords, 0.6 * radius), colour, width)
    if len(aloft := np.flatnonzero(positions[:, 2] > radius)):
        feet = lifted(positions[aloft, :2])
        stalks = np.stack((feet, positions[aloft]), axis=1)
        shapes["heights"] = Lines(np.vstack((stalks, rings(feet, radius[aloft], 12))), (110,) * 3)
    return shapes


def beacons(frame: Frame, bodies: Bodies, distance: float) -> Shapes:
    """Rings round the agents of a small fleet that are too small to see from this far."""
    size = BEACON * distance
    rows = np.flatnonzero(frame.agents.radius < 1.3 * size)
    if len(frame.agents.radius) > MAX_DETAILED or not len(rows):
        return {}
    shades = np.repeat(linear(bodies.colours[rows]), 2 * 10, axis=0).reshape(-1, 2, 3)
    above = frame.positions[rows] + (0, 0, size)
    return {"beacons": Lines(rings(above, size, 10), shades, 4.0)}


def troubles(frame: Frame) -> Shapes:
    """Two rings round each agent that is stuck, or cannot reach its goal."""
    if not frame.troubles:
        return {}
    rows = frame.agents.index_of(list(frame.troubles))
    radius = frame.agents.radius[rows]
    centres = frame.positions[rows] + np.outer(radius, (0, 0, 0.1))
    both = [rings(centres, size * radius, 16) for size in (1.6, 1.9)]
    return {"troubles": Lines(np.concatenate(both), AMBER, 3.0)}


def rain(frame: Frame, middle: np.ndarray, distance: float) -> Shapes:
    """Streaks round the middle of the view, as many as it is heavy."""
    drops = _DROPS[: round(len(_DROPS) * float(frame.sim.rain))]
    if not len(drops):
        return {}
    falling = (drops - (0, 0, frame.sim.time)) % 1 - (0.5, 0.5, 0)
    ends = middle + distance * falling * (0.9, 0.9, 0.3)
    streaks = np.stack((ends, ends + distance * np.array([0.003, 0, 0.018])), axis=1)
    return {"rain": Lines(streaks, (105, 135, 175), 1.0)}


def _flashing(frame: Frame, history: History, now: float) -> np.ndarray:
    records = history.collisions.read()
    fresh = frame.sim.time - records["time"] < FLASH
    if now - history.collided_at < FLASH:  # however fast the simulation runs
        fresh |= records["step"] == records["step"].max(initial=0)
    return records[fresh]


def alarmed(frame: Frame, history: History, now: float) -> np.ndarray:
    """The rows of the agents that have just collided."""
    records, agents = _flashing(frame, history, now), frame.agents
    ids = np.concatenate((records["a"], records["b"]))
    return agents.index_of(ids[agents.contains(ids)]) if len(ids) else ids


def collisions(frame: Frame, history: History, unit: float, now: float) -> Shapes:
    """A cross for each that is listed, and spreading rings round the latest."""
    if not len(history.collisions.read()):
        return {}
    listed, latest = (
        lifted(np.column_stack((records["x"], records["y"])), 0.1 * unit)
        for records in (history.collisions.read(), _flashing(frame, history, now))
    )
    cross = 0.5 * unit * lifted([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]])
    spread = min(max(now - history.collided_at, 0), FLASH) / FLASH * 2 % 1
    waves = [rings(latest, unit * (size + 1.5 * spread), 24) for size in (2.5, 3.5)]
    return {
        "crosses": Lines((listed[:, None, None] + cross).reshape(-1, 2, 3), RED, 2.5),
        "flashes": Lines(np.concatenate(waves), RED, 3.0),
    }

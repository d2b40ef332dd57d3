"""A fleet at work: its stations, where it has lost time, and one robot's task and plan."""

from __future__ import annotations

import numpy as np

from unisim_ros.engine import WALL, FleetPlan
from unisim_ros.recording.analysis.lost_time import LostTime, full_scale
from unisim_ros.scenario import Scenario, Station
from unisim_ros.web.drawing.frame import Frame
from unisim_ros.web.drawing.shapes import (
    MINT,
    ORANGE,
    WHITE,
    Label,
    Lines,
    Shapes,
    Solid,
    lifted,
    patches,
    rectangles,
    rings,
    segments,
)

LAYER = "Lost time"
MAX_SQUARES, MAX_NAMED = 10_000, 40
# From this share of the full scale on, a square has this colour. Brighter is worse on a dark floor.
SHADES = (
    (0.03, (72, 52, 84)),
    (0.1, (116, 48, 96)),
    (0.22, (168, 56, 88)),
    (0.45, (222, 98, 54)),
    (0.75, (250, 190, 70)),
)


def stations(scenario: Scenario, unit: float) -> Shapes:
    listed = scenario.tasks.stations if scenario.tasks else ()
    if not listed:
        return {}
    points = np.array([(station.x, station.y) for station in listed])
    outlines = lifted(rectangles(points - 1.4 * unit, points + 1.4 * unit), 0.02 * unit)
    return {"stations": Lines(segments(outlines, closed=True), MINT, 2.0)}


def station_names(scenario: Scenario, unit: float) -> Shapes:
    listed = scenario.tasks.stations if scenario.tasks else ()
    return {
        str(k): Label(station.name, lifted((station.x, station.y + 1.6 * unit)))
        for k, station in enumerate(listed if len(listed) <= MAX_NAMED else ())
    }


def lost_time(lost: LostTime, unit: float) -> Shapes:
    centres, seconds = lost.cells()
    worst = np.argsort(-seconds, kind="stable")[:MAX_SQUARES]
    levels = np.searchsorted([share for share, _ in SHADES], seconds[worst] / full_scale(seconds))
    shapes: Shapes = {}
    for level, (_, colour) in enumerate(SHADES, 1):
        some = centres[worst[levels == level]]
        squares = rectangles(some - lost.side / 2, some + lost.side / 2)
        shapes[f"level {level}"] = Solid(patches(lifted(squares, -0.04 * unit)), colour)
    return shapes


def _plan(frame: Frame, row: int) -> FleetPlan | None:
    return frame.sim.fleet_plan(int(frame.agents.ids[row]))


def waits_for(frame: Frame, row: int) -> int | None:
    """The id of the agent that holds it up, or that has the berth for which it queues."""
    own, all_ = frame.activities[row], frame.activities
    if own["activity"] == "queueing" and (station := _station(frame, row)):
        there = (all_["station"] == own["station"]) & (all_["activity"] != "queueing")
        away = np.hypot(*(frame.positions[:, :2] - (station.x, station.y)).T)
        if there.any():
            return int(all_["id"][np.where(there, away, np.inf).argmin()])
    plan = _plan(frame, row)
    other = None if plan is None else plan.waits_for
    return other if other is None or other == WALL or frame.agents.contains([other])[0] else None


def _station(frame: Frame, row: int) -> Station | None:
    tasks, index = frame.sim.scenario.tasks, frame.activities["station"][row]
    return tasks.stations[index] if tasks and index >= 0 else None


def plan_shapes(frame: Frame, row: int) -> Shapes:
    """Its plan, thick as far as it may drive now, and a line to the agent that it waits for."""
    shapes: Shapes = {}
    radius, plan = frame.agents.radius[row], _plan(frame, row)
    if plan is not None and len(plan.path) > 1:
        along = np.append(0, np.cumsum(np.hypot(*np.diff(plan.path, axis=0).T)))
        end = [np.interp(plan.granted, along, values) for values in plan.path.T]
        granted = np.vstack((plan.path[along < plan.granted], end))
        path = plan.path.copy()
        path[0] = granted[0] = frame.positions[row, :2]  # it has moved since the plan was made
        shapes["plan"] = Lines(segments(lifted(path, 0.2 * radius)), WHITE, 2.0)
        shapes["granted"] = Lines(segments(lifted(granted, 0.25 * radius)), MINT, 5.0)
    if (other := waits_for(frame, row)) not in (None, WALL):
        both = np.append(row, frame.agents.index_of([other]))
        ends = frame.positions[both] + (0, 0, 1.2 * radius)
        ring = rings(frame.positions[both[1:]], 1.35 * frame.agents.radius[both[1]])
        shapes["awaited"] = Lines(np.vstack((ends[None], ring)), ORANGE, 3.0)
    return shapes


def reason_to_stand(frame: Frame, row: int) -> str | None:
    """Of a robot or person that stands by its task or its plan."""
    activity, station = frame.activities["activity"][row], _station(frame, row)
    if station and activity == "loading":
        return f"it {'unloads' if frame.activities['loaded'][row] else 'loads'} at {station.name}"
    if station and activity == "queueing":
        return f"it queues for {station.name}"
    if (other := waits_for(frame, row)) is not None:
        return f"it waits for {_name(frame, other)}"
    return {"idle": "it has no task", "pausing": "it stays here for a while"}.get(activity)


def _name(frame: Frame, id: int) -> str:
    return "a door" if id == WALL else frame.agents.name_of(id)


def facts(frame: Frame, row: int) -> list[tuple[str, str]]:
    """Rows for the inspector's table."""
    own, station, plan = frame.activities[row], _station(frame, row), _plan(frame, row)
    rows = []
    if own["activity"] not in ("", "walking", "pausing"):
        task = "none" if own["activity"] == "idle" else "reach its goal"
        if station:
            task = f"{'drop' if own['loaded'] else 'pick'} at {station.name}"
        rows.append(("task", f"job {own['job']}: {task}" if own["job"] >= 0 else task))
    if plan is not None:
        length = np.hypot(*np.diff(plan.path, axis=0).T).sum()
        rows.append(("plan", f"{length:.1f} m, of which {plan.granted:.1f} m are clear"))
    if plan is not None or own["activity"] == "queueing":
        other = waits_for(frame, row)
        rows.append(("waits for", "nobody" if other is None else _name(frame, other)))
    return rows

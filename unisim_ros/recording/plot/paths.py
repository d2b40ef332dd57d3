"""Pictures and animations of a run: paths and collisions above, clearance over time below."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unisim_ros.recording.analysis.selection import Selection
from unisim_ros.recording.analysis.trace import MAX_AGENTS, Trace
from unisim_ros.recording.plot.files import check_output, is_animation, save_animation, save_picture
from unisim_ros.recording.plot.floor import ALARM, INK, Doors, draw_floor, halo, literal, outlines

PICTURE_FRAMES, ANIMATION_FRAMES = 2000, 200
MAX_LABELS = 12
# Red is kept for collisions.
_PALETTE = ("#1f77b4", "#ff7f0e", "#2ca02c", "#9467bd", "#17becf", "#8c564b", "#e377c2", "#bcbd22")


def plot(selection: Selection, path: Path, measured: Sequence[int] = ()) -> Trace:
    """Draws a picture or an animation, as the file's suffix says. `Trace` explains `measured`."""
    check_output(path)
    animated = is_animation(path)
    trace = Trace(selection, ANIMATION_FRAMES if animated else PICTURE_FRAMES, measured)
    picture = Picture(trace, selection.replay.recording.path.resolve().name)
    if animated:
        # At the run's own speed, unless that would be jerky: then faster.
        save_animation(picture, len(trace.frames), max(trace.rate, 10), path)
    else:
        save_picture(picture.figure, path)
    return trace


class Picture:
    """A figure that `show` turns to any frame of the trace. It starts at the last."""

    def __init__(self, trace: Trace, title: str) -> None:
        from matplotlib.collections import LineCollection, PolyCollection
        from matplotlib.figure import Figure

        self._trace, self._title, self._paths = trace, title, trace.paths()
        self._colour = {a: _PALETTE[k % len(_PALETTE)] for k, a in enumerate(sorted(trace.agents))}
        self.figure = Figure(figsize=(9, 9), layout="constrained")
        self.floor, self.chart = self.figure.subplots(2, gridspec_kw={"height_ratios": [3.5, 1]})
        floor, few = self.floor, len(trace.agents) <= 50
        draw_floor(floor, trace.scenario)
        self._doors = Doors(floor, trace.scenario)
        self.trails = LineCollection(
            [], colors=list(self._colour.values()), linewidths=1.3 if few else 0.4, alpha=0.8
        )
        self._bodies = PolyCollection([], edgecolors=INK, linewidths=0.6 * few, zorder=3)
        floor.add_collection(self.trails)
        floor.add_collection(self._bodies)
        starts = trace.frames[0].poses[: 50 * few]
        floor.plot(*starts[:, :2].T, "o", ms=4, mfc="white", mec=INK, mew=0.7, label="start" * few)
        (self._goals,) = floor.plot([], [], "+", color=INK, ms=7, mew=0.8, label="goal" * few)
        (self.hits,) = floor.plot(
            [], [], "x", color=ALARM, ms=8, mew=2, zorder=7, label="collision"
        )
        named = [a for a, (_, spec) in sorted(trace.agents.items()) if spec.topics or few]
        if len(named) > MAX_LABELS:
            named = [a for a in named if trace.agents[a][1].topics][:MAX_LABELS]
        self._labels = {
            agent: floor.annotate(
                trace.agents[agent][0], (0, 0), (7, 7), textcoords="offset points", size=8, zorder=6
            )
            for agent in named
        }
        for label in self._labels.values():
            label.set_path_effects(halo())
        reach = max((spec.radius for _, spec in trace.agents.values()), default=1.0)
        points = self._paths[np.isfinite(self._paths[..., 0])]
        if len(points):
            floor.update_datalim([points.min(axis=0) - 2 * reach, points.max(axis=0) + 2 * reach])
        floor.set(xlabel="x (m)", ylabel="y (m)")
        floor.set_aspect("equal", adjustable="datalim")
        floor.autoscale_view()
        floor.legend(loc="lower right", bbox_to_anchor=(1, 1), ncol=3, frameon=False, fontsize=8)
        self._cursor = _draw_clearance(self.chart, trace)
        self._few = few
        self.moving = [self.trails, self._bodies, self._goals, self.hits, self._cursor]
        self.moving += [
            *self._labels.values(),
            *self._doors.lines.values(),
            floor.set_title("", loc="left"),
        ]
        self.show(len(trace.frames) - 1)

    def show(self, index: int) -> None:
        trace, frame = self._trace, self._trace.frames[index]
        self.trails.set_segments(self._paths[:, : 2 * index + 2])
        self._doors.show(frame.doors)
        self._bodies.set_verts(outlines(trace, frame))
        self._bodies.set_facecolor([self._colour[agent] for agent in frame.ids.tolist()])
        self._goals.set_data(*frame.goals[: 50 * self._few].T)
        marks = trace.collisions_until(frame)
        self.hits.set_data(*marks.T)
        places = dict(zip(frame.ids.tolist(), frame.poses[:, :2].tolist()))
        for agent, label in self._labels.items():
            label.set_visible(agent in places)
            label.xy = places.get(agent, (0, 0))
            _turn_away(label, marks)
        self._cursor.set_xdata([frame.time] * 2)
        self._cursor.set_visible(frame is not trace.frames[-1])
        shown = f"{MAX_AGENTS:,} of " if trace.most_agents > MAX_AGENTS else ""
        title = (
            f"{self._title} at {frame.time:.2f} s\n"
            f"agents: {shown}{trace.most_agents:,}    collisions: {frame.collision_count:,}"
        )
        self.floor.set_title(literal(title), loc="left", size=10)


def _turn_away(label: Any, marks: np.ndarray) -> None:
    """Puts a name on the side of its agent that is away from the nearest collision mark."""
    offsets = np.asarray(label.xy) - marks
    right, up = offsets[np.hypot(*offsets.T).argmin()] >= 0 if len(marks) else (True, True)
    label.set_position((7 if right else -7, 7 if up else -7))
    label.set(ha="left" if right else "right", va="bottom" if up else "top")


def _draw_clearance(chart: Any, trace: Trace) -> Any:
    """Returns the line that marks the frame shown."""
    times, least = np.array([(frame.time, frame.clearance) for frame in trace.frames]).T
    chart.plot(times, np.where(np.isfinite(least), least, np.nan), color=_PALETTE[0], lw=1.3)
    chart.axhline(0, color=INK, lw=0.6)
    chart.plot(trace.collisions[:, 0], np.zeros(len(trace.collisions)), "x", color=ALARM, mew=1.5)
    if not np.isfinite(least).any():
        chart.text(0.5, 0.7, "nothing came near", ha="center", transform=chart.transAxes)
    chart.set(xlabel="time since the run began (s)", ylabel="least clearance (m)")
    if times[-1] > times[0]:
        chart.set_xlim(times[0], times[-1])
    chart.grid(alpha=0.25)
    return chart.axvline(times[-1], color=INK, lw=0.8)

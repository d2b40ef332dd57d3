"""Pictures and animations of a run: paths and collisions above, clearance over time below."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import numpy as np

from unisim_ros.engine.roads.drawing import outlines
from unisim_ros.recording.analysis.selection import Selection
from unisim_ros.recording.analysis.signatures import is_signed, sign
from unisim_ros.recording.analysis.trace import MAX_AGENTS, Frame, Trace
from unisim_ros.recording.errors import RecordingError
from unisim_ros.recording.outputs import OutputKind
from unisim_ros.recording.plot_zones import Doors, draw_zones
from unisim_ros.scenario import Scenario

PICTURES, ANIMATIONS = (".png", ".svg", ".pdf"), (".gif", ".mp4")
PICTURE_FRAMES, ANIMATION_FRAMES, FRAME_RATE = 2000, 200, 20
MAX_LABELS = 12
INK, _ALARM = "#30343b", "#d62728"
# Red is kept for collisions.
_PALETTE = ("#1f77b4", "#ff7f0e", "#2ca02c", "#9467bd", "#17becf", "#8c564b", "#e377c2", "#bcbd22")
_ROAD_STYLES: dict[str, dict[str, Any]] = {
    "edge": {"colors": "#6b717b", "linewidths": 0.8},
    "divider": {"colors": "#9aa0a8", "linewidths": 0.6, "linestyles": "dashed"},
    "start": {"colors": INK, "linewidths": 2.0},
    "route": {"colors": "#9aa0a8", "linewidths": 0.8, "linestyles": "dotted"},
}
_DISC = np.exp(1j * np.linspace(0, math.tau, 25))
_CHART = OutputKind("a picture as unisim drew it", is_signed)


def check_output(path: Path) -> None:
    """Raises now what drawing would raise only after a long replay."""
    try:
        from matplotlib.animation import FFMpegWriter
    except ImportError:
        raise ImportError("plotting needs Matplotlib: pip install matplotlib") from None
    if path.suffix.lower() not in PICTURES + ANIMATIONS:
        raise RecordingError(f"{path}: must end in one of {', '.join(PICTURES + ANIMATIONS)}")
    if path.suffix.lower() == ".mp4" and not FFMpegWriter.isAvailable():
        raise RecordingError(f"{path}: needs the program ffmpeg; install it, or write a .gif")
    _CHART.check(path)


def plot(selection: Selection, path: Path, measured: Sequence[int] = ()) -> Trace:
    """Draws a picture or an animation, as the file's suffix says. `Trace` explains `measured`."""
    check_output(path)
    animated = path.suffix.lower() in ANIMATIONS
    trace = Trace(selection, ANIMATION_FRAMES if animated else PICTURE_FRAMES, measured)
    picture = Picture(trace, selection.replay.recording.path.resolve().name)
    with picture_file(path) as draft:
        if animated:
            _animate(picture, trace, draft)
        else:
            _fix_layout(picture.figure)
            quick = {"pil_kwargs": {"compress_level": 2}} if path.suffix.lower() == ".png" else {}
            picture.figure.savefig(draft, dpi=150, **quick)
    return trace


@contextmanager
def picture_file(path: Path) -> Iterator[Path]:
    """Gives the file to draw into. It replaces `path` only if that was drawn in this way too."""
    check_output(path)
    with _CHART.replacing(path) as draft:
        yield draft
        sign(draft)


def remove_picture(path: Path) -> None:
    """Raises if the file there is not one that unisim drew."""
    _CHART.check(path)
    path.unlink(missing_ok=True)


def _fix_layout(figure: Any) -> None:
    """Once, or each drawing would begin with a trial drawing."""
    if hasattr(figure, "set_layout_engine"):
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
    else:  # Ubuntu 22.04's Matplotlib
        figure.draw_without_rendering()
        figure.set_constrained_layout(False)


def _animate(picture: Picture, trace: Trace, path: Path) -> None:
    from matplotlib.animation import FFMpegWriter, PillowWriter

    seconds = trace.frames[-1].time - trace.frames[0].time
    # At the run's own speed, unless that would be jerky: then faster.
    rate = min(max((len(trace.frames) - 1) / (seconds or 1), FRAME_RATE / 2), 2.5 * FRAME_RATE)
    writer = (PillowWriter if path.suffix.lower() == ".gif" else FFMpegWriter)(fps=round(rate))
    _fix_layout(picture.figure)
    try:
        with writer.saving(picture.figure, str(path), dpi=80):
            for index in range(len(trace.frames)):
                picture.show(index)
                writer.grab_frame()
    except (CalledProcessError, BrokenPipeError) as error:
        said = str(getattr(error, "stderr", None) or error).strip().splitlines()[-1]
        raise OSError(f"ffmpeg failed: {said}") from None


class Picture:
    """A figure that `show` turns to any frame of the trace. It starts at the last."""

    def __init__(self, trace: Trace, title: str) -> None:
        from matplotlib.collections import LineCollection, PolyCollection
        from matplotlib.figure import Figure
        from matplotlib.patheffects import withStroke

        self._trace, self._title, self._paths = trace, title, trace.paths()
        self._colour = {a: _PALETTE[k % len(_PALETTE)] for k, a in enumerate(sorted(trace.agents))}
        self.figure = Figure(figsize=(9, 9), layout="constrained")
        self.floor, self.chart = self.figure.subplots(2, gridspec_kw={"height_ratios": [3.5, 1]})
        floor, few = self.floor, len(trace.agents) <= 50
        draw_walls(floor, trace.scenario)
        _draw_roads(floor, trace.scenario)
        draw_zones(floor, trace.scenario)
        self._doors = Doors(floor, trace.scenario)
        self.trails = LineCollection(
            [], colors=list(self._colour.values()), linewidths=1.3 if few else 0.4, alpha=0.8
        )
        self._bodies = PolyCollection([], edgecolors=INK, linewidths=0.6 * few, zorder=3)
        floor.add_collection(self.trails)
        floor.add_collection(self._bodies)
        starts = trace.frames[0].poses[: 50 * few]
        floor.plot(*starts[:, :2].T, "o", ms=4, mfc="white", mec=INK, mew=0.7, label="start")
        (self._goals,) = floor.plot([], [], "+", color=INK, ms=7, mew=0.8, label="goal")
        (self.hits,) = floor.plot(
            [], [], "x", color=_ALARM, ms=8, mew=2, zorder=7, label="collision"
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
        for label in self._labels.values():  # so that it can be read over a wall
            label.set_path_effects([withStroke(linewidth=2, foreground="white")])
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
        self.show(len(trace.frames) - 1)

    def show(self, index: int) -> None:
        trace, frame = self._trace, self._trace.frames[index]
        self.trails.set_segments(self._paths[:, : 2 * index + 2])
        self._doors.show(frame.doors)
        self._bodies.set_verts(self._outlines(frame))
        self._bodies.set_facecolor([self._colour[agent] for agent in frame.ids.tolist()])
        self._goals.set_data(*frame.goals[: 50 * self._few].T)
        marks = trace.collisions[trace.collisions[:, 0] <= frame.time + 1e-9, 1:]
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
        self.floor.set_title(title.replace("$", r"\$"), loc="left", size=10)

    def _outlines(self, frame: Frame) -> list[np.ndarray]:
        shapes = []
        for agent, (x, y, theta) in zip(frame.ids.tolist(), frame.poses.tolist()):
            spec = self._trace.agents[agent][1]
            if spec.footprint:
                shape = np.array(spec.footprint) @ [1, 1j]
            else:  # the spoke shows its heading
                shape = np.append(spec.radius * _DISC, 0)
            points = complex(x, y) + shape * complex(math.cos(theta), math.sin(theta))
            shapes.append(np.column_stack([points.real, points.imag]))
        return shapes


def _turn_away(label: Any, marks: np.ndarray) -> None:
    """Puts a name on the side of its agent that is away from the nearest collision mark."""
    offsets = np.asarray(label.xy) - marks
    right, up = offsets[np.hypot(*offsets.T).argmin()] >= 0 if len(marks) else (True, True)
    label.set_position((7 if right else -7, 7 if up else -7))
    label.set(ha="left" if right else "right", va="bottom" if up else "top")


def draw_walls(floor: Any, scenario: Scenario) -> None:
    from matplotlib.collections import LineCollection, PolyCollection
    from matplotlib.transforms import Affine2D

    lines = [wall.points for wall in scenario.walls if not wall.closed]
    solids = [wall.points for wall in scenario.walls if wall.closed]
    floor.add_collection(LineCollection(lines, colors=INK, linewidths=1.5))
    floor.add_collection(PolyCollection(solids, facecolors="#9aa0a8", edgecolors=INK))
    if (occupancy := scenario.map) is None:
        return
    rows, columns = occupancy.grid.shape
    x, y, yaw = occupancy.origin
    placed = Affine2D().scale(occupancy.resolution).rotate(yaw).translate(x, y)
    shade = np.where(occupancy.grid < 0, np.int8(20), occupancy.grid)
    floor.imshow(
        shade,
        cmap="Greys",
        vmin=0,
        vmax=120,
        origin="lower",
        extent=(0, columns, 0, rows),
        transform=placed + floor.transData,
    )
    # The image has claimed its size in cells.
    floor.ignore_existing_data_limits = True
    floor.update_datalim(placed.transform([(0, 0), (columns, 0), (0, rows), (columns, rows)]))
    for wall in scenario.walls:
        floor.update_datalim(wall.points)


def _draw_roads(floor: Any, scenario: Scenario) -> None:
    from matplotlib.collections import LineCollection

    lines: dict[str, list[np.ndarray]] = {}
    for kind, points, closed in outlines(scenario):
        lines.setdefault(kind, []).append(np.concatenate([points, points[: int(closed)]]))
    for kind, drawn in lines.items():
        # A road may be far longer than the run, so only a track claims room.
        collection = LineCollection(drawn, gid=kind, zorder=1, **_ROAD_STYLES[kind])
        floor.add_collection(collection, autolim=scenario.track is not None)


def _draw_clearance(chart: Any, trace: Trace) -> Any:
    """Returns the line that marks the frame shown."""
    times, least = np.array([(frame.time, frame.clearance) for frame in trace.frames]).T
    chart.plot(times, np.where(np.isfinite(least), least, np.nan), color=_PALETTE[0], lw=1.3)
    chart.axhline(0, color=INK, lw=0.6)
    chart.plot(trace.collisions[:, 0], np.zeros(len(trace.collisions)), "x", color=_ALARM, mew=1.5)
    if not np.isfinite(least).any():
        chart.text(0.5, 0.7, "nothing came near", ha="center", transform=chart.transAxes)
    chart.set(xlabel="time since the run began (s)", ylabel="least clearance (m)")
    if times[-1] > times[0]:
        chart.set_xlim(times[0], times[-1])
    chart.grid(alpha=0.25)
    return chart.axvline(times[-1], color=INK, lw=0.8)

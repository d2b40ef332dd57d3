"""An animation of a fleet at work: its floor, and each robot in the colour of what it does."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from unisim_ros.recording.analysis.selection import Selection
from unisim_ros.recording.analysis.trace import MAX_AGENTS, Frame, Trace
from unisim_ros.recording.plot.files import check_output, is_animation, save_animation, save_picture
from unisim_ros.recording.plot.floor import ALARM, INK, Doors, draw_floor, fit_view, outlines
from unisim_ros.scenario.schema.drivers import COMMANDED

CLIP = 40.0  # s of a run, which play in 10 s
_FRAMES, _RATE, _GIF_COLOURS = 200, 20, 48
_WIDTH, _CAPTION = 10.0, 0.4  # inches
_COLOURS = {
    "robot": "#2f7ed8",
    "at a station": "#2ca05a",
    "loaded": "#f59324",
    "commanded": "#d6249f",
    "person": INK,
}


def plot_fleet(selection: Selection, path: Path) -> Trace:
    """A still picture is of the last frame."""
    check_output(path)
    trace = Trace(selection, _FRAMES, activities=True)
    picture = FleetPicture(trace)
    if is_animation(path):
        save_animation(picture, len(trace.frames), max(trace.rate, _RATE), path, _GIF_COLOURS)
    else:
        save_picture(picture.figure, path)
    return trace


def kinds_of(trace: Trace, frame: Frame) -> np.ndarray:
    """The key of each agent's colour."""
    specs = [trace.agents[agent][1] for agent in frame.ids.tolist()]
    cases = {
        "person": np.array([spec.wander is not None for spec in specs], bool),
        "commanded": np.array([spec.driver in COMMANDED for spec in specs], bool),
    }
    if (doing := frame.activities) is not None:
        cases |= {"at a station": doing["activity"] == "loading", "loaded": doing["loaded"]}
    return np.select(list(cases.values()), list(cases), "robot")


class FleetPicture:
    """A figure that `show` turns to any frame of the trace. It starts at the last."""

    def __init__(self, trace: Trace) -> None:
        from matplotlib.collections import PolyCollection
        from matplotlib.figure import Figure
        from matplotlib.lines import Line2D

        self._trace, self._kinds = trace, [kinds_of(trace, frame) for frame in trace.frames]
        self.figure = figure = Figure()
        floor = figure.add_axes((0, 0, 1, 1))
        floor.set_axis_off()
        draw_floor(floor, trace.scenario, faint=True)
        self._doors = Doors(floor, trace.scenario)
        self.bodies = PolyCollection([], linewidths=0, zorder=3)
        floor.add_collection(self.bodies)
        (self._hits,) = floor.plot([], [], "x", color=ALARM, ms=8, mew=2, zorder=5)
        floor.update_datalim(np.vstack([frame.poses[:, :2] for frame in trace.frames]))
        shape = fit_view(floor, 20 * max((s.radius for _, s in trace.agents.values()), default=1))
        height = round(_WIDTH * min(shape, 0.9) + _CAPTION, 1)  # an even count of pixels, for video
        figure.set_size_inches(_WIDTH, height)
        floor.set_position((0, _CAPTION / height, 1, 1 - _CAPTION / height))
        seen, middle = set(np.concatenate(self._kinds).tolist()), 0.55 * _CAPTION / height
        keys = [
            Line2D([], [], ls="", marker="o" if kind == "person" else "s", color=colour, label=kind)
            for kind, colour in _COLOURS.items()
            if kind in seen
        ]
        tight = {"handletextpad": 0, "columnspacing": 0.7, "frameon": False, "fontsize": 11}
        figure.legend(handles=keys, loc="center right", bbox_to_anchor=(1, middle), ncol=5, **tight)
        self._caption = figure.text(0.012, middle, "", va="center", size=11, color=INK)
        self.moving = [self.bodies, self._hits, self._caption, *self._doors.lines.values()]
        self.show(len(trace.frames) - 1)

    def show(self, index: int) -> None:
        trace, frame = self._trace, self._trace.frames[index]
        self._doors.show(frame.doors)
        self.bodies.set_verts(outlines(trace, frame, spokes=False))
        self.bodies.set_facecolor([_COLOURS[kind] for kind in self._kinds[index].tolist()])
        self._hits.set_data(*trace.collisions_until(frame).T)
        shown = f"{MAX_AGENTS:,} of " if trace.most_agents > MAX_AGENTS else ""
        facts = [f"agents: {shown}{trace.most_agents:,}", f"collisions: {frame.collision_count:,}"]
        self._caption.set_text("    ".join([*facts, f"{frame.time:.0f} s"]))

"""The picture of a fleet's run: a map of where time was lost, and what the robots did over time."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from unisim_ros.engine import TaskReport
from unisim_ros.recording.analysis.lost_time import ACTIVITIES, LostTime, full_scale
from unisim_ros.recording.analysis.selection import Selection
from unisim_ros.recording.analysis.trace import MAX_COLLISIONS
from unisim_ros.recording.plot.files import check_still, save_picture
from unisim_ros.recording.plot.floor import INK, Doors, draw_floor, fit_view, literal

_COLOURS = ("#4c9be8", "#d62728", "#f59f3b", "#59a14f", "#c4c8ce")  # of `ACTIVITIES`
_LABELS = ("driving", "waiting in traffic", "waiting in a queue", "loading", "idle")
_MOST_POINTS = 200  # of the chart
_MOST_BARS = 8  # stations
_BADGE = 6  # points of radius
_SIDES = 16 * np.array([(0, -1), (0, 1), (1, 0), (-1, 0)])  # points from a spot to its badge
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


class Losses:
    """What the picture shows, gathered from one pass over a selection."""

    def __init__(self, selection: Selection) -> None:
        sim, place = selection.sim, selection.world.place
        self.scenario = sim.scenario
        self.lost = LostTime(sim, place)
        self.most_agents = self.collision_count = 0
        self.start = selection.replay.time
        times, counts, hits = [], [], [np.empty((0, 2))]
        self.done = 0
        for index, result in enumerate(selection):
            self.most_agents = max(self.most_agents, len(selection.rows))
            if result is None:
                continue
            if len(found := selection.involving(result.collisions)):
                if self.collision_count < MAX_COLLISIONS:
                    hits.append(np.column_stack([found["x"], found["y"]]))
                self.collision_count += len(found)
            if sim.scenario.tasks and len(events := selection.involving(result.events)):
                self.done += int((events["kind"] == "task_done").sum())
            if index % self.lost.period == 0:
                times.append(selection.replay.time)
                counts.append(self.lost.sample(selection.rows))
        self.end = selection.replay.time
        self.times, self.counts = np.array(times), np.reshape(counts, (-1, len(ACTIVITIES)))
        self.collisions = np.concatenate(hits)
        self.positions = np.column_stack([selection.column(name) for name in "xy"])
        self.report = sim.task_report(place) if sim.scenario.tasks else None
        self.doors = sim.doors(place)
        self.hot_spots = self.lost.hot_spots()


def plot_lost_time(selection: Selection, path: Path) -> Losses:
    check_still(path, "a map of lost time")
    losses = Losses(selection)
    save_picture(draw_losses(losses, selection.replay.recording.path.resolve().name), path)
    return losses


def draw_losses(losses: Losses, title: str) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 8.5), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=[3, 1.1])
    floor = above.subplots()
    badges = _draw_map(floor, losses)
    facts = [f"agents: {losses.most_agents:,}", f"collisions: {losses.collision_count:,}"]
    if (report := losses.report) and (span := losses.end - losses.start):
        facts += [f"tasks done: {losses.done:,}"]
        facts += [] if report.finished else [f"tasks an hour: {3600 * losses.done / span:,.0f}"]
        facts += ["JAMMED at the end"] * report.jammed
    heading = f"{title}: where time was lost, from {losses.start:g} to {losses.end:g} s"
    above.suptitle(literal(f"{heading}\n{'    '.join(facts)}"), size=10)
    if report and report.stations:
        chart, bars = below.subplots(1, 2, gridspec_kw={"width_ratios": [2.2, 1]})
        _draw_stations(bars, report)
    else:
        chart = below.subplots()
    _draw_activities(chart, losses)
    _place_badges(floor, badges)
    return figure


def _draw_map(floor: Any, losses: Losses) -> list[list[Any]]:
    """Returns the badge of each hot spot: a disc and its rank, which still lie on the spot."""
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.transforms import ScaledTranslation

    draw_floor(floor, losses.scenario)
    for image in floor.images:  # black racks would look like the worst losses
        image.set_alpha(0.6)
    Doors(floor, losses.scenario).show(losses.doors)
    (centres, seconds), side = losses.lost.cells(), losses.lost.side
    # It is clear where little is lost, so that a square does not hide the wall beside it.
    shades = LinearSegmentedColormap.from_list(
        "lost", [(0, "#ffe68000"), (0.12, "#ffd24dd0"), (0.5, "#f0562b"), (1, "#6b0f2b")]
    )
    squares = PolyCollection(
        centres[:, None] + side * _SQUARE, cmap=shades, linewidths=0, zorder=0.5
    )
    squares.set(array=seconds, clim=(0, full_scale(seconds)), antialiased=False, gid="lost time")
    floor.add_collection(squares)
    label = f"robot-seconds lost in each square of {side:g} m"
    floor.figure.colorbar(
        squares, label=label, extend="max", cax=floor.inset_axes((1.02, 0.1, 0.025, 0.8))
    )
    if len(losses.collisions):
        floor.plot(*losses.collisions.T, "x", color="#1546b0", ms=6, mew=1.5, label="collision")
    badges = []
    for rank, spot in enumerate(losses.hot_spots, 1):
        at, style = (spot.x, spot.y), {"color": INK, "ls": "", "zorder": 6}
        floor.plot(*at, "o", ms=17, mfc="none", mew=0.8, **style)
        disc = floor.plot(*at, "o", ms=2 * _BADGE, mfc="white", mew=0.8, **style)
        number = {"marker": f"${rank}$", "ms": 7, "mew": 0.3, "label": literal(str(spot))}
        badges.append(disc + floor.plot(*at, **number, **style))
    floor.update_datalim(losses.positions)
    floor.set(xlabel="x (m)", ylabel="y (m)")
    fit_view(floor, 10 * side)
    floor.set_anchor("C")
    if floor.get_legend_handles_labels()[0]:
        below = floor.transAxes + ScaledTranslation(0, -0.42, floor.figure.dpi_scale_trans)
        where = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        floor.legend(ncol=3, frameon=False, fontsize=8, **where)
    return badges


def _place_badges(floor: Any, badges: list[list[Any]]) -> None:
    """Each goes to the side of its spot where it is on the floor and covers the fewest names."""
    from matplotlib.transforms import Bbox, ScaledTranslation

    figure = floor.figure.figure
    figure.draw_without_rendering()
    taken, scale = [name.get_window_extent() for name in floor.texts], figure.dpi / 72
    for parts in badges:
        spot = floor.transData.transform(parts[0].get_xydata()[0])
        boxes = [Bbox([spot + scale * side] * 2).padded(scale * _BADGE) for side in _SIDES]
        cost = [
            box.count_overlaps(taken) + 10 * (floor.bbox.count_contains(box.get_points()) < 2)
            for box in boxes
        ]
        taken.append(boxes[best := cost.index(min(cost))])
        shift = ScaledTranslation(*_SIDES[best] / 72, figure.dpi_scale_trans)
        for part in parts:
            part.set_transform(floor.transData + shift)


def _draw_activities(chart: Any, losses: Losses) -> None:
    if count := len(losses.times):
        firsts = np.arange(0, count, -(-count // _MOST_POINTS))
        sizes = np.diff(firsts, append=count)
        times = np.add.reduceat(losses.times, firsts) / sizes
        means = np.add.reduceat(losses.counts, firsts).T / sizes
        shown = means.any(axis=1)
        if shown.any():
            labels, colours = np.array(_LABELS)[shown], np.array(_COLOURS)[shown]
            chart.stackplot(times, means[shown], labels=labels, colors=colours, linewidth=0)
            chart.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=5, frameon=False, fontsize=8)
    chart.margins(0)
    chart.set(xlabel="time since the run began (s)", ylabel="robots")


def _draw_stations(bars: Any, report: TaskReport) -> None:
    busiest = sorted(report.stations, key=lambda each: -each.utilization)[:_MOST_BARS][::-1]
    rows = np.arange(len(busiest))
    bars.barh(rows, [100 * each.utilization for each in busiest], color=_COLOURS[3])
    bars.set_yticks(rows, [literal(each.name[:20]) for each in busiest], size=8)
    bars.set(xlim=(0, 100), xlabel="busiest stations: booked (%)")

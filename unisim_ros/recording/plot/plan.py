"""A scenario before its first step, on a grid from which to read positions."""

from __future__ import annotations

from pathlib import Path

from unisim_ros.recording.plot.files import check_still, save_picture
from unisim_ros.recording.plot.floor import INK, Doors, draw_floor, fit_view, halo, literal
from unisim_ros.scenario import Scenario

_SIDE = 11.0  # inches
_MOST_AGENTS = 50


def plot_plan(scenario: Scenario, title: str, path: Path) -> None:
    """It places no crowd and lays out no station, so it also shows why those are refused."""
    check_still(path, "the picture of a scenario")
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, MultipleLocator

    figure = Figure(layout="constrained")
    floor = figure.subplots()
    draw_floor(floor, scenario)
    Doors(floor, scenario).show({d.name: "open" if d.open else "closed" for d in scenario.doors})
    for agent in scenario.agents[:_MOST_AGENTS]:
        floor.plot(agent.x, agent.y, "o", ms=5, color=INK)
        style = {"textcoords": "offset points", "size": 7, "path_effects": halo()}
        floor.annotate(literal(agent.name or ""), (agent.x, agent.y), (5, 4), **style)
    shape = fit_view(floor, 2.0)
    figure.set_size_inches(_SIDE / max(shape, 1) + 1, _SIDE * min(shape, 1) + 1)
    ticks = MaxNLocator(30, steps=[1, 2, 5, 10]).tick_values(0, max(floor.viewLim.size))
    for axis in (floor.xaxis, floor.yaxis):
        axis.set_major_locator(MultipleLocator(ticks[1] - ticks[0]))
        axis.set_minor_locator(MultipleLocator((ticks[1] - ticks[0]) / 2))
    floor.grid(alpha=0.5, lw=0.6)
    floor.grid(which="minor", alpha=0.2, lw=0.5)
    floor.tick_params(labelsize=8)
    floor.set(xlabel="x (m)", ylabel="y (m)")
    floor.set_title(literal(title), loc="left", size=10)
    if floor.get_legend_handles_labels()[0]:
        floor.legend(loc="lower right", bbox_to_anchor=(1, 1), ncol=6, frameon=False, fontsize=8)
    save_picture(figure, path)

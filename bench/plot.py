"""Draws a step's time against the size of the fleet, beside the rivals."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from bench.avoidance import orca_step
from bench.contacts import stepping

COUNTS = (1_000, 3_000, 10_000, 30_000, 100_000)
PICTURE = Path(__file__).parents[1] / "build" / "performance.png"
PANELS = (
    ("Motion and contacts", "NumPy with a k-d tree", stepping),
    ("Avoidance with ORCA", "RVO2", orca_step),
)


def run() -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, (title, rival, measure) in zip(figure.subplots(1, 2), PANELS):
        theirs, ours = np.array([measure(count)[1:3] for count in COUNTS], float).T
        axes.loglog(COUNTS, theirs, "s--", color="grey", label=rival)
        axes.loglog(COUNTS, ours, "o-", label="unisim_ros")
        axes.set(title=title, xlabel="agents", ylabel="ms a step, one thread")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axes.grid(alpha=0.3)
        axes.legend()
    PICTURE.parent.mkdir(exist_ok=True)
    figure.savefig(PICTURE, dpi=100)
    print(f"\nThe plot is in {PICTURE}", flush=True)

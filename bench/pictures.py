"""What `unisim plot` costs beside the run that it draws, as whole commands."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from statistics import median

from bench.report import cpu_seconds, table

AGENTS, SECONDS, ROUNDS = 30, 300, 3
MAP = Path(__file__).parents[1] / "config" / "scenarios" / "maps" / "warehouse.yaml"
FOOTPRINT = [[0.3, 0.2], [-0.3, 0.2], [-0.3, -0.2], [0.3, -0.2]]
SPEEDS = {"most arrive within a minute": 1.0, "so slow that they keep moving": 0.04}


def measure(speed: float) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch:
        scenario, bag, picture = (Path(scratch, name) for name in ("carts.json", "run", "run.png"))
        crowd = {"count": AGENTS, "footprint": FOOTPRINT, "max_speed": speed}
        scenario.write_text(json.dumps({"map": str(MAP), "crowds": [crowd]}))
        run = ("run", scenario, "--duration", SECONDS, "--threads", 1)
        recorded = cpu_seconds(*run, "--record", bag)
        plot = ("plot", bag, "-o", picture, "--threads", 1)
        rounds = [(cpu_seconds(*run), cpu_seconds(*plot)) for _ in range(ROUNDS)]
    ran, plotted = map(median, zip(*rounds))
    return [ran, recorded, plotted, plotted / ran]


def run() -> None:
    table(
        f"Plotting {AGENTS} agents with footprints on a map, over {SECONDS} s, in s of CPU time",
        ["agents", "run", "run --record", "plot", "plot / run"],
        [[name, *measure(speed)] for name, speed in SPEEDS.items()],
    )

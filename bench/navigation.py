"""Self-driving crowds on real maps, each agent with a goal of its own, through the Python API."""

from __future__ import annotations

import time
from typing import Any

from bench.report import table
from testbed.data import PUBLIC_DATA
from testbed.passages import box, drive_through
from unisim_ros import Scenario, Simulation

MOVINGAI = PUBLIC_DATA / "movingai/warehouse-10-20-10-2-1"
LONGEST = 600  # simulated s
FLOORS = 1000


def movingai(count: int, cell: float = 2) -> dict[str, Any]:
    crowd = {"layout": "movingai", "file": f"{MOVINGAI}-random-1.scen", "count": count}
    return {"map": {"file": f"{MOVINGAI}.map", "resolution": cell}, "crowds": [crowd]}


CASES = {
    "warehouse": {
        "map": str(PUBLIC_DATA / "maps/warehouse/warehouse.yaml"),
        "crowds": [{"count": 100}],
    },
    "MovingAI warehouse, 2 m cells": movingai(100),
    "the same, all its routes": movingai(1000),
    "the same, 1 m cells, 300 routes": movingai(300, 1),
    "warehouse, rectangles of 0.9 x 0.6 m": {
        "map": str(PUBLIC_DATA / "maps/warehouse/warehouse.yaml"),
        "crowds": [{"count": 30, "footprint": box(0.45, 0.45, 0.3), "max_accel": 0.8}],
    },
}


def measure(written: dict[str, Any]) -> list[str]:
    sim = Simulation(Scenario.from_dict(written), backend="cpu", threads=1)
    agents, start = len(sim.agents), time.perf_counter()
    sim.step()
    routed = time.perf_counter()
    while sim.goals_reached < agents and sim.time < LONGEST:
        sim.step(20)
    each = (time.perf_counter() - routed) / (sim.steps - 1) / agents
    arrived = f"{sim.goals_reached:,} of {agents:,} in {sim.time:.0f} s"
    return [arrived, f"{sim.collision_count}", f"{routed - start:.2f} s", f"{each * 1e6:.1f} us"]


def passages() -> None:
    outcomes = [drive_through(seed) for seed in range(FLOORS)]
    robots, arrived, silent, contacts = (
        sum(getattr(each, name) for each in outcomes)
        for name in ("robots", "arrived", "silent", "contacts")
    )
    table(
        "Drawn floors of rooms, doors, aisles and parked robots",
        ["floors", "arrived", "share", "neither arrived nor stuck", "contacts"],
        [[FLOORS, f"{arrived:,} of {robots:,}", f"{arrived / robots:.2%}", silent, contacts]],
    )


def run() -> None:
    passages()
    if not PUBLIC_DATA.exists():
        print(f"The way-finding benchmark is skipped: it needs the maps in {PUBLIC_DATA}.")
        return
    table(
        "Self-driving agents among walls, of radius 0.25 m unless stated, one thread",
        ["map", "arrived", "contacts", "first step, with all routes", "an agent's later step"],
        [[name, *measure(written)] for name, written in CASES.items()],
    )

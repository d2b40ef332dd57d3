"""Fleets at work: their throughput, their speed, and the share of that which tasks cost."""

from __future__ import annotations

import time
from typing import Any

from bench.report import table
from testbed.data import PUBLIC_DATA
from unisim_ros import Scenario, Simulation
from unisim_ros.engine.tasks.dispatcher import Dispatcher

MAP = PUBLIC_DATA / "movingai/warehouse-10-20-10-2-1.map"
SECONDS = 600
# Picks in the aisles, which are one robot wide, and drops along the two short walls.
STATIONS = [
    *(
        {"name": f"pick {x} {y}", "x": x + 0.5, "y": y + 0.5, "role": "pick"}
        for x in range(31, 131, 11)
        for y in range(4, 59, 3)
    ),
    *(
        {"name": f"drop {x} {y}", "x": x + 0.5, "y": y + 0.5, "role": "drop", "capacity": 2}
        for x in (1, 159)
        for y in range(3, 60, 5)
    ),
]


def narrow_aisles(count: int, tasks: Any) -> Scenario:
    crowd = {"count": count, "radius": 0.35, "driver": "fleet"}
    floor = {"file": str(MAP), "resolution": 1}
    return Scenario.from_dict({"dt": 0.1, "map": floor, "crowds": [crowd], "tasks": tasks})


class TimedDispatcher(Dispatcher):
    seconds = 0.0

    def act(self) -> int:
        began = time.process_time()
        steps = super().act()
        self.seconds += time.process_time() - began
        return steps


def measure(scenario: Scenario) -> list[object]:
    began = time.process_time()
    sim = Simulation(scenario, "cpu", threads=1)
    dispatcher = sim._loop.dispatcher = TimedDispatcher(sim._world)
    sim.step(scenario.steps_in(SECONDS))
    taken, report = time.process_time() - began, sim.task_report()
    return [
        *(report.robots, report.per_hour, report.mean_time, f"{report.waiting:.0%}"),
        *(report.stuck, sim.collision_count, SECONDS / taken, f"{dispatcher.seconds / taken:.0%}"),
    ]


def run() -> None:
    cases = {"the sample `fulfillment`": Scenario.load("fulfillment")}
    if MAP.exists():
        cases["narrow aisles, random goals"] = narrow_aisles(1000, True)
        for count in (200, 1000):
            name = f"narrow aisles, {len(STATIONS)} stations" if count == 200 else "the same"
            cases[name] = narrow_aisles(count, {"stations": STATIONS, "load_time": 3})
    header = ["scene", "robots", "tasks an hour", "mean task (s)", "waiting", "stuck", "contacts"]
    table(
        f"Tasks for {SECONDS} s, one thread, with the start-up",
        [*header, "times real time", "the dispatcher's share"],
        [[name, *measure(scenario)] for name, scenario in cases.items()],
    )

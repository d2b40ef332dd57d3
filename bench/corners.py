"""Work whose time must not grow faster than the job needs."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import contextmanager

from bench.report import side_by_side, table
from bench.scaling import STEPS, WORKS
from testbed import scenes
from unisim_ros import Scenario, Simulation

RANGES = (3, 15, 1000)  # m


def by_range(driver: str, count: int = 10_000, steps: int = 3) -> list[object]:
    def make(range: float) -> Simulation:
        crowd = {"count": count, "driver": driver, "command": [1, 0.1]}
        scenario = Scenario.from_dict({"avoidance": {"range": range}, "crowds": [crowd]})
        return Simulation(scenario, "cpu", 1)

    sims = [make(range) for range in RANGES]
    seconds = side_by_side(*(lambda sim=sim: sim.step(steps) for sim in sims))  # type: ignore[misc]
    if sims[-1].checksum() != sims[-2].checksum():
        raise SystemExit("the two longest ranges do not give the same result")
    return [driver, *(1e3 * taken / steps for taken in seconds)]


def blocked_queue(count: int, steps: int = 3) -> list[object]:
    sim = Simulation(Scenario.from_dict(scenes.queue(count)), "cpu", 1)
    sim.step(2)
    (seconds,) = side_by_side(lambda: sim.step(steps))
    if abs(sim.state.v).max() > 1e-3:
        raise SystemExit("the queue is not blocked")
    return [count, 1e3 * seconds / steps, 1e9 * seconds / steps / count]


def spin() -> None:
    while True:
        pass


@contextmanager
def other_work(processes: int) -> Iterator[None]:
    others = [multiprocessing.Process(target=spin, daemon=True) for _ in range(processes)]
    for process in others:
        process.start()
    try:
        yield
    finally:
        for process in others:
            process.kill()
            process.join()


def when_busy(work: str, count: int, load: int) -> list[object]:
    steps = STEPS[work] * 200_000 // count
    one, default = (WORKS[work](count, threads=threads) for threads in (1, None))
    with other_work(load * len(os.sched_getaffinity(0))):
        seconds = side_by_side(lambda: one.step(steps), lambda: default.step(steps))
    times = (1e3 * taken / steps for taken in seconds)
    return [work, count, load, *times, seconds[0] / seconds[1]]


def run() -> None:
    table(
        "10,000 agents by avoidance.range, on one thread, ms a step",
        ["driver", *(f"{range:,} m" for range in RANGES)],
        [by_range(driver) for driver in ("suggestion", "filter")],
    )
    table(
        "A blocked queue on one thread",
        ["agents", "ms a step", "ns per agent"],
        [blocked_queue(count) for count in (1_000, 4_000, 16_000)],
    )
    table(
        "The default number of threads on a busy machine, ms a step",
        ["work", "agents", "other processes per core", "one thread", "default", "speed-up"],
        [
            when_busy(work, count, load)
            for work in WORKS
            for count in (1_000, 30_000)
            for load in (1, 2)
        ],
    )

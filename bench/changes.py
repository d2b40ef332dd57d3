"""What a teleport, a spawn and a delete cost in a small and in a large fleet, on one thread.

The call is timed, and so is the step after it, which rebuilds the broad phase. A crowd that is left
alone does that only about every ninth step.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from statistics import mean, median

import numpy as np

from bench.report import table
from testbed import scenes
from unisim_ros import Simulation

SIZES, TURNS = (1_000, 100_000), 27


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def changes(sim: Simulation) -> dict[str, Callable[[], object]]:
    """Each is for an agent and a place that are drawn at random within the crowd."""
    random, state = np.random.default_rng(0), sim.state
    ids = iter(random.permutation(state.id).tolist())
    places = iter(random.uniform(state.x.min(), state.x.max(), (4 * TURNS, 2)).tolist())
    return {
        "teleport": lambda: sim.teleport(next(ids), *next(places), 0.0),
        "spawn": lambda: sim.spawn(dict(zip("xy", next(places)))),
        "delete": lambda: sim.delete(next(ids)),
    }


def measure(count: int) -> dict[str, tuple[float, float, float]]:
    """In microseconds: the median call, and the mean step without a change and after one."""
    sim = scenes.wandering(count)
    sim.step(20)
    usual, found = mean(seconds(sim.step) for _ in range(TURNS)), {}
    for name, change in changes(sim).items():
        calls, steps = zip(*((seconds(change), seconds(sim.step)) for _ in range(TURNS)))
        found[name] = 1e6 * median(calls), 1e6 * usual, 1e6 * median(steps)
    return found


def run() -> None:
    small, large = map(measure, SIZES)
    rows = []
    for name in small:
        (call, usual, after), (large_call, large_usual, large_after) = small[name], large[name]
        extra = [f"{after - usual:+,.0f} on {usual:,.0f}"]
        extra += [f"{large_after - large_usual:+,.0f} on {large_usual:,.0f}"]
        rows.append([name, call, large_call, f"{large_call / call:.1f}x", *extra])
    sizes = [f"{count:,}" for count in SIZES]
    table(
        "One change in a wandering crowd, one thread: us of CPU",
        ["change", *(f"the call, {n}" for n in sizes), "ratio", *(f"next step, {n}" for n in sizes)],
        rows,
    )

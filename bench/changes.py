"""What a teleport, a spawn and a delete cost in a small and in a large fleet, on one thread.

Each call is timed among others of its kind, and as the only one between two steps. A large fleet's
step empties the processor's caches, which slows any code after it; so the small fleet's call is
timed after a step of the large one too. Last comes the step after a change, which rebuilds the
broad phase. A crowd that is left alone does that only about every ninth step.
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
    places = iter(random.uniform(state.x.min(), state.x.max(), 12 * TURNS).tolist())
    return {
        "teleport": lambda: sim.teleport(next(ids), next(places), next(places), 0.0),
        "spawn": lambda: sim.spawn({"x": next(places), "y": next(places)}),
        "delete": lambda: sim.delete(next(ids)),
    }


def run() -> None:
    small, large = sims = [scenes.wandering(count) for count in SIZES]
    for sim in sims:
        sim.step(20)
    usual = [mean(seconds(sim.step) for _ in range(TURNS)) for sim in sims]
    calls, steps, both = [], [], [changes(sim) for sim in sims]
    for name in both[0]:
        few, many = (each[name] for each in both)
        together = [median(seconds(change) for _ in range(TURNS)) for change in (few, many)]
        own = [(seconds(few), seconds(small.step)) for _ in range(TURNS)]
        theirs = [(seconds(many), seconds(large.step)) for _ in range(TURNS)]
        cold = median((large.step(), seconds(few))[1] for _ in range(TURNS))
        alone, after = ([median(t[k] for t in turns) for turns in (own, theirs)] for k in (0, 1))
        calls.append([name, _pair(together), _pair(alone), _pair([cold, alone[1]])])
        steps.append([name, *(1e6 * each for pair in zip(usual, after) for each in pair)])
    sizes = [f"{count:,}" for count in SIZES]
    table(
        f"The call, at {' and at '.join(sizes)} agents: us of CPU",
        ["change", "one after another", "one between steps", "both after a large step"],
        calls,
    )
    table(
        "A step without a change, and the one after a change: us of CPU",
        ["change", *(f"{when}, {size}" for size in sizes for when in ("usual", "after"))],
        steps,
    )


def _pair(times: list[float]) -> str:
    return f"{1e6 * times[0]:,.0f} and {1e6 * times[1]:,.0f} ({times[1] / times[0]:.1f}x)"

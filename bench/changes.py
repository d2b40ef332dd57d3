"""What a teleport, a spawn and a delete cost in a small and in a large fleet, on one thread.

Each call is timed among others of its kind, and as the only one between two steps. A large fleet's
step empties the processor's caches, which slows any code after it; so the small fleet's call is
timed after a step of the large one too. Last come steps with a change before each, beside steps
without. Both are means, since either kind rebuilds the broad phase about every ninth step.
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
    _, large = sims = [scenes.wandering(count) for count in SIZES]
    for sim in sims:
        sim.step(20)
    calls, steps, both = [], [], [changes(sim) for sim in sims]
    for name in both[0]:
        few, many = (each[name] for each in both)
        together = [median(seconds(change) for _ in range(TURNS)) for change in (few, many)]
        cold = median((large.step(), seconds(few))[1] for _ in range(TURNS))
        alone, means = [], []
        for sim, change in zip(sims, (few, many)):
            sim.step()  # which takes in the changes so far
            means.append(_trimmed([seconds(sim.step) for _ in range(TURNS)]))
            turns = [(seconds(change), seconds(sim.step)) for _ in range(TURNS)]
            alone.append(median(call for call, _ in turns))
            means.append(_trimmed([step for _, step in turns]))
        calls.append([name, _pair(together), _pair(alone), _pair([cold, alone[1]])])
        steps.append([name, *(1e6 * each for each in means)])
    sizes = [f"{count:,}" for count in SIZES]
    table(
        f"The call, at {' and at '.join(sizes)} agents: us of CPU",
        ["change", "one after another", "one between steps", "both after a large step"],
        calls,
    )
    table(
        "Steps without a change, and with one before each: mean us of CPU",
        ["change", *(f"{when}, {size}" for size in sizes for when in ("usual", "after"))],
        steps,
    )


def _trimmed(times: list[float]) -> float:
    """The mean without the slowest, since one step in 200 also sorts a large fleet's rows."""
    return mean(sorted(times)[:-1])


def _pair(times: list[float]) -> str:
    return f"{1e6 * times[0]:,.0f} and {1e6 * times[1]:,.0f} ({times[1] / times[0]:.1f}x)"

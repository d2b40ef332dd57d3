"""The CUDA backend beside this machine's CPU. It needs only NumPy and CuPy."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from bench import batches, racing
from bench.report import side_by_side, table
from bench.scaling import STEPS, WORKS
from unisim_ros import Simulation


def compared(work: str, make: Callable[..., Simulation], steps: int) -> list[object]:
    threads = len(os.sched_getaffinity(0))
    cpu, gpu = (make(backend=backend, threads=threads) for backend in ("cpu", "cuda"))
    count = len(cpu.agents) * (cpu.worlds or 1)
    seconds = side_by_side(lambda: cpu.step(steps), lambda: gpu.step(steps))
    if cpu.checksum() != gpu.checksum():
        raise SystemExit(f"{work}, {count:,} agents: the GPU's checksum differs from the CPU's")
    times = [1e3 * taken / steps for taken in seconds]
    return [work, count, cpu.backend.description, times[0], gpu.backend.description, times[1]]


def commanded_batch(backend: str, threads: int) -> Simulation:
    sim = Simulation(batches.scene("holonomic"), backend, threads, 16 * batches.WORLDS)
    sim.command(batches.some_actions()[0, 0])
    return sim


def run() -> None:
    crowds = [
        compared(work, partial(make, count), 5 * STEPS[work])
        for work, make in WORKS.items()
        for count in (1_000, 100_000, 1_000_000)
    ]
    races = partial(racing.race, racing.SAMPLE_TRACK, worlds=1000)
    table(
        "CPU and GPU with equal checksums, ms a step",
        ["work", "agents", "CPU", "ms", "GPU", "ms"],
        [*crowds, compared("small worlds", commanded_batch, 100), compared("races", races, 100)],
    )

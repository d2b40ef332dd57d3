"""The CUDA backend beside this machine's CPU. It needs only NumPy and CuPy."""

from __future__ import annotations

import os

from bench.report import side_by_side, table
from bench.scaling import STEPS, WORKS


def compared(work: str, count: int) -> list[object]:
    steps, threads = 5 * STEPS[work], len(os.sched_getaffinity(0))
    cpu, gpu = (WORKS[work](count, backend, threads) for backend in ("cpu", "cuda"))
    seconds = side_by_side(lambda: cpu.step(steps), lambda: gpu.step(steps))
    if cpu.checksum() != gpu.checksum():
        raise SystemExit(f"{work}, {count:,} agents: the GPU's checksum differs from the CPU's")
    times = [1e3 * taken / steps for taken in seconds]
    return [work, count, cpu.backend.description, times[0], gpu.backend.description, times[1]]


def run() -> None:
    table(
        "CPU and GPU with equal checksums, ms a step",
        ["work", "agents", "CPU", "ms", "GPU", "ms"],
        [compared(work, count) for work in WORKS for count in (1_000, 100_000, 1_000_000)],
    )

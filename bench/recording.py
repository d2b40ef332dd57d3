"""What recording costs, and that neither it nor a replay grows in memory."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from bench.report import table
from unisim_ros import Scenario, Simulation
from unisim_ros.recording import Recorder, Replay

AGENTS, RATE, SECONDS = 1000, 50, 4
LONG_AGENTS, LONG_STEPS, SAMPLES = 10, 100_000, (10_000, 50_000, 100_000)


def commanded(agents: int, every: int = 1) -> tuple[Simulation, Iterator[None]]:
    """A fleet in which every agent gets a new random command each `every` steps."""
    crowd = {"count": agents, "driver": "command", "goals": "none"}
    sim = Simulation(Scenario.from_dict({"dt": 1 / RATE, "crowds": [crowd]}), "cpu", threads=1)

    def steps() -> Iterator[None]:
        random = np.random.default_rng(0)
        while True:
            if sim.steps % every == 0:
                sim.command(random.uniform((0, -3), (1, 3), (agents, 2)))
            sim.step()
            yield

    return sim, steps()


def share_of_a_core(folder: Path | None) -> float:
    """At the real pace, since caches go cold between steps. It counts every thread."""
    sim, steps = commanded(AGENTS)
    with Recorder(sim, folder) if folder else nullcontext():
        began, used = time.monotonic(), time.process_time()
        for step in range(1, RATE * SECONDS + 1):
            next(steps)
            time.sleep(max(0.0, began + step / RATE - time.monotonic()))
    return (time.process_time() - used) / SECONDS


def memory_along(steps: Iterator[object]) -> list[str]:
    """Resident memory at each of SAMPLES, and then the pace."""
    began, cells = time.monotonic(), []
    for step, _ in zip(range(1, LONG_STEPS + 1), steps):
        if step in SAMPLES:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            cells.append(f"{pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.1f}")
    return [*cells, f"{LONG_STEPS / (time.monotonic() - began):,.0f}"]


def run() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        short, long = Path(scratch, "short"), Path(scratch, "long")
        bare, recorded = share_of_a_core(None), share_of_a_core(short)
        size = sum(file.stat().st_size for file in short.iterdir())
        shares = [f"{share:.1%}" for share in (bare, recorded, recorded - bare)]
        table(
            f"Recording {AGENTS:,} agents at {RATE} Hz, each commanded at every step",
            ["simulating, of a core", "with recording", "recording alone", "MB/s on disk"],
            [[*shares, f"{size / SECONDS / 1e6:.1f}"]],
        )

        sim, steps = commanded(LONG_AGENTS, every=5)
        with Recorder(sim, long):
            rows = [["recording", *memory_along(steps)]]
        replay = Replay(long, backend="cpu", threads=1)
        rows.append(["replay", *memory_along(iter(replay))])
        if not replay.identical or replay.checksum != sim.checksum():
            raise RuntimeError(f"the replay is not the recording: {replay.difference}")
        table(
            f"Memory over {LONG_STEPS:,} steps of {LONG_AGENTS} agents, commanded every 5th",
            ["", *(f"MB at step {step:,}" for step in SAMPLES), "steps/s"],
            rows,
        )

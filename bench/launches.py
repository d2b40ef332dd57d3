"""What a step on a GPU costs the host: our Python and real CuPy, on a stand-in for the driver."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

from bench.report import table
from testbed import scenes
from tools.cuda.driver import Driver
from tools.cuda.toolkits import Toolkit, provided
from unisim_ros import Simulation

AGENTS, STEPS = 10, 2000
WORKS: dict[str, Callable[..., Simulation]] = {
    "contacts": scenes.wandering,
    "orca": scenes.avoiding,
}


def host_time(driver: Driver, work: Callable[[], object]) -> float:
    """The least of five, in microseconds of CPU a step, without the time in the kernels."""
    times = []
    for _ in range(5):
        began = time.process_time() - driver.kernel_time
        work()
        times.append(time.process_time() - driver.kernel_time - began)
    return 1e6 * min(times) / STEPS


def row(driver: Driver, work: str, sim: Simulation) -> list[object]:
    sim.step(10)
    before = driver.launches
    sim.step()
    launches = driver.launches - before
    at_once = host_time(driver, lambda: sim.step(STEPS))
    singly = host_time(driver, lambda: [sim.step() for _ in range(STEPS)])
    return [work, launches, at_once / launches, at_once, singly]


def measure() -> None:
    driver = Driver()
    table(
        "The host's share of a step on a GPU, without the driver's, in us of CPU",
        ["work", "launches", "a launch", "step(n)", "step(1)"],
        [row(driver, work, make(AGENTS, "cuda")) for work, make in WORKS.items()],
    )


def start(work: str) -> None:
    """Prints the seconds, and those of CPU, from importing CuPy to the end of the first step."""
    began, used = time.perf_counter(), time.process_time()
    driver = Driver()
    WORKS[work](1000, "cuda").step()
    assert driver.launches
    print(time.perf_counter() - began, time.process_time() - used)


def starts(toolkit: Toolkit, work: str) -> list[object]:
    with tempfile.TemporaryDirectory() as cache:
        env = {**toolkit.variables(), "CUPY_CACHE_DIR": cache, "CUPY_COMPILE_WITH_PTX": "0"}
        command = [str(toolkit.python), "-m", __name__, work]
        first, later = (subprocess.check_output(command, env=env).split() for _ in range(2))
    return [work, float(first[0]), float(first[1]), float(later[0])]


def run() -> None:
    toolkit = next((toolkit for toolkit in provided() if toolkit.has_driver), None)
    if toolkit is None:
        print("\nlaunches: skipped, since it needs ./dev bench on x86-64 with Python 3.10 to 3.12")
    else:
        subprocess.run([toolkit.python, "-m", __name__], env=toolkit.variables(), check=True)
        table(
            "Starting on a GPU, with machine code for sm_90 and the self-test, s",
            ["work", "first start", "of CPU", "later start"],
            [starts(toolkit, work) for work in WORKS],
        )


if __name__ == "__main__":
    start(sys.argv[1]) if sys.argv[1:] else measure()

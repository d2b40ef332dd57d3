"""`./dev bench [NAME...]` runs these benchmarks, or all of them."""

from __future__ import annotations

import argparse
import importlib
import multiprocessing
import os
import platform
import re
from pathlib import Path

ON_CPU = (
    *("contacts", "avoidance", "scaling", "batches", "changes", "lidar", "navigation", "traffic"),
    "racing",
    *("corners", "tasks", "peers", "launches", "recording", "pictures", "dashboard", "node"),
    *("fleet", "following", "planted_faults", "plot"),
)


def machine() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    processor = named[1] if named else platform.machine()
    return f"{processor}, {cores} cores, Python {platform.python_version()}"


def run(name: str) -> None:
    importlib.import_module(f"bench.{name}").run()


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(ON_CPU))
    parser.add_argument("--gpu", action="store_true", help="measure the CUDA backend instead")
    options = parser.parse_args()
    if unknown := sorted(set(options.names) - set(ON_CPU)):
        parser.error(f"no benchmark is called {unknown[0]}; there are {', '.join(ON_CPU)}")
    for library in ("OPENBLAS", "MKL"):  # before NumPy loads; idle threads would spin
        os.environ[f"{library}_NUM_THREADS"] = "1"
    print(machine(), flush=True)
    for name in ["gpu"] if options.gpu else options.names or ON_CPU:
        # In a process of its own, so that no benchmark inherits another's memory.
        process = multiprocessing.get_context("fork").Process(target=run, args=(name,))
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(f"the benchmark {name} failed")


if __name__ == "__main__":
    main()

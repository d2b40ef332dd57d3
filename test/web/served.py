"""Dashboards and recordings for the tests."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from unisim_ros import Scenario, Simulation
from unisim_ros.recording import Recorder
from unisim_ros.web import attach, serve

# a meets b after 2.25 s and c after 6.25 s, and passes through both.
TWO_CRASHES = {
    "agents": [
        {"name": "a", "x": -2.75, "command": [1, 0]},
        {"name": "b"},
        {"name": "c", "x": 4},
    ]
}


def simulation(scenario=None, **keys):
    loaded = Scenario.load(scenario) if scenario else Scenario.from_dict(keys)
    return Simulation(loaded, "cpu", 1)


@contextmanager
def served(source, port=0, **options):
    """A dashboard, by default on a free port, whose loop runs on another thread."""
    done = threading.Event()
    with attach(source, port=port, **options) as dashboard, ThreadPoolExecutor(1) as pool:
        loop = pool.submit(serve, dashboard, done.is_set)
        try:
            yield dashboard
        finally:
            done.set()
            loop.result()


def record(sim, folder, steps):
    """Returns the checksum at each step."""
    checksums = [sim.checksum()]
    with Recorder(sim, folder):
        for _ in range(steps):
            sim.step()
            checksums.append(sim.checksum())
    return checksums

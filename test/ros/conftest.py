"""The node runs in a process of its own, and each test is a real ROS client of it."""

import subprocess
import sys
from contextlib import ExitStack

import pytest


def starter():
    # Imported here, so that a machine without ROS can still skip these tests.
    from unisim_ros.ros.client import Client
    from unisim_ros.ros.harness import Simulator

    simulators = []
    with ExitStack() as stack:

        def start(scenario, **options):
            options = {"start_paused": True, "backend": "cpu", "threads": 1, **options}
            simulators.append(stack.enter_context(Simulator(scenario, **options)))
            return stack.enter_context(Client(simulators[-1]))

        yield start
    for simulator in simulators:
        assert "Traceback" not in simulator.log, simulator.log
        assert simulator.process.returncode >= 0, simulator.log


@pytest.fixture
def start():
    """`start(scenario, **parameters)` gives the client of a new, paused node."""
    yield from starter()


@pytest.fixture(scope="module")
def start_shared():
    """Like `start`, for a node that serves a whole module."""
    yield from starter()


@pytest.fixture
def client(shared):
    """The module's `shared` node as freshly launched, and afterwards without our endpoints."""
    from test.ros.talking import play, reset

    play(shared, False)
    reset(shared)
    node = shared.node
    subscriptions, publishers = set(node.subscriptions), set(node.publishers)
    yield shared
    for subscription in set(node.subscriptions) - subscriptions:
        node.destroy_subscription(subscription)
    for publisher in set(node.publishers) - publishers:
        node.destroy_publisher(publisher)


@pytest.fixture
def run_beside():
    """`run_beside(client, script, *arguments)` starts a Python program in the client's domain."""
    from unisim_ros.ros.harness import interrupt

    with ExitStack() as stack:

        def run(client, script, *arguments):
            process = subprocess.Popen(
                [sys.executable, script, *map(str, arguments)],
                env=client.simulator.domain.environment(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(interrupt, process)
            return process

        yield run

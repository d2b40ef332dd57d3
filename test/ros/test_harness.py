"""Starting nodes apart from each other, and waiting for them."""

import os
import socket
import sys
from contextlib import ExitStack, nullcontext

import pytest

from unisim_ros.backends import cuda_compiler
from unisim_ros.msg import FleetState
from unisim_ros.ros import harness
from unisim_ros.ros.harness import READY, Domain, Simulator, SimulatorError


def test_a_domain_is_given_out_once_until_it_is_closed(monkeypatch):
    with ExitStack() as stack:
        held = [stack.enter_context(Domain()) for _ in range(5)]
        assert len({domain.id for domain in held}) == 5
        monkeypatch.setattr(harness, "DOMAINS", [domain.id for domain in held])
        with pytest.raises(SimulatorError, match="in use"):
            Domain()
        held[2].close()
        assert stack.enter_context(Domain()).id == held[2].id


def test_a_domain_on_which_another_program_listens_is_passed_over(monkeypatch):
    with Domain() as domain, socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 7410 + 250 * domain.id))
        domain.close()
        monkeypatch.setattr(harness, "DOMAINS", [domain.id])
        with pytest.raises(SimulatorError, match="in use"):
            Domain()


def test_joining_keeps_ros_on_this_machine_and_is_undone(monkeypatch):
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.1")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "OFF")
    before = dict(os.environ)
    with Domain() as domain, domain.joined():
        assert os.environ["ROS_DOMAIN_ID"] == str(domain.id)
        assert os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
        assert "ROS_STATIC_PEERS" not in os.environ
    assert dict(os.environ) == before


def test_two_nodes_keep_apart_and_a_vain_wait_shows_the_log(start):
    one, other = start({"agents": [{"x": 1}]}), start({"agents": [{"x": 2}]})
    assert (one.step(3).state.x[0], other.step(5).state.x[0]) == (1, 2)
    assert one.listen(FleetState, "unisim/state").first().step == 3
    assert one.node.count_publishers("unisim/state") == 1
    one.simulator.timeout = 0.05
    with pytest.raises(SimulatorError, match=r"(?s)on nothing: timed out.*Simulating 1 agent"):
        one.listen(FleetState, "nothing").first()
    assert one.simulator.stop() == 0
    with pytest.raises(SimulatorError, match="exited with status 0"):
        one.step()


def test_a_chosen_domain_is_joined_though_others_are_in_it():
    show = (sys.executable, "-c", "import os; print('in', os.environ['ROS_DOMAIN_ID'])")
    with Domain() as taken, Simulator(domain=str(taken.id), command=show, wait=False) as simulator:
        assert simulator.wait_for_log("in ") == f"in {taken.id}"
    with pytest.raises(ValueError, match="domain must be"):
        Domain(233)


@pytest.mark.parametrize("compiles", [True, False])
def test_the_time_in_which_kernels_compile_does_not_count(compiles):
    first = cuda_compiler.COMPILING if compiles else "starting"
    last = f"{cuda_compiler.COMPILED} {READY}"
    script = f"import time; print({first!r}); time.sleep(1); print({last!r})"
    with Simulator(command=(sys.executable, "-uc", script), wait=False) as simulator:
        simulator.wait_for_log(first)
        simulator.timeout = 0.3
        with nullcontext() if compiles else pytest.raises(SimulatorError, match="timed out"):
            simulator.wait_for_log(READY)

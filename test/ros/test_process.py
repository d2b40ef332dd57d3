"""The node as a process: parameters, namespace, pace, and how it starts and ends."""

import re
import signal
import sys
import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from simulation_interfaces.srv import StepSimulation
from visualization_msgs.msg import MarkerArray

from test.ros.talking import ROOT, diagnosed, node_after, play, seconds, settle, step_until, twist
from unisim_ros.engine.step.broad_phase import OVERCROWDING_THRESHOLD
from unisim_ros.msg import FleetCommand, FleetState
from unisim_ros.recording import Verdict
from unisim_ros.ros.harness import Simulator
from unisim_ros.ros.parameters import PARAMETERS
from unisim_ros.srv import FirstCollision, Step

SCENE = {"agents": [{"name": "robot1"}]}


def node_without(module):
    return node_after(f"sys.modules[{module!r}] = None")


def set_parameter(client, name, value):
    change = Parameter(name, value=value).to_parameter_msg()
    return client.call(SetParameters, "unisim/set_parameters", parameters=[change]).results[0]


def test_parameters_are_described_and_checked(start):
    client = start(SCENE, real_time_factor=2)
    answer = client.call(DescribeParameters, "unisim/describe_parameters", names=list(PARAMETERS))
    assert all(d.description and d.additional_constraints for d in answer.descriptors)
    live = {d.name for d in answer.descriptors if not d.read_only}
    assert {"real_time_factor", "command_timeout", "lockstep_timeout"} <= live
    assert set_parameter(client, "real_time_factor", 0).successful
    for wrong in (-1.0, float("nan"), "fast", True):
        result = set_parameter(client, "real_time_factor", wrong)
        assert not result.successful
        assert "real_time_factor must be a finite number, 0 or more" in result.reason
    assert not set_parameter(client, "scenario", "ring").successful


def test_everything_but_the_clock_diagnostics_and_tf_moves_into_a_namespace(start):
    client = start(SCENE, namespace="site/a", publish_clock=False)
    publisher = client.publisher(Twist, "/site/a/robot1/cmd_vel")
    settle(client)
    publisher.publish(twist(0.5))
    assert step_until(client, lambda answer: answer.state.v[0]).state.v[0] == 0.5
    assert client.call(FirstCollision, "/site/a/unisim/first_collision").success
    graph = client.node.get_topic_names_and_types() + client.node.get_service_names_and_types()
    outside = {name for name, _ in graph if not name.startswith("/site/a/")}
    assert outside == {"/diagnostics", "/parameter_events", "/rosout", "/tf_static"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scenario": {"agents": [{"raduis": 1}]}}, 'did you mean "radius"'),
        ({"scenario": "no_such_file.yaml"}, "no_such_file.yaml: no such file"),
        ({"real_time_factor": -1}, "real_time_factor must be a finite number"),
        ({"namespace": "not valid"}, "not valid"),
        ({"namespace": "n" * 240}, "length should not exceed"),
    ],
)
def test_bad_input_at_the_start_gives_status_2_and_no_traceback(options, cause):
    with Simulator(**options, backend="cpu", wait=False) as simulator:
        assert simulator.wait() == 2, simulator.log
    assert cause in simulator.log
    assert "Traceback" not in simulator.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly_even_inside_a_long_request(start, number):
    client = start(SCENE)
    states = client.listen(FleetState, "unisim/state")
    client.send(Step, "unisim/step", steps=1_000_000)
    states.first(lambda state: state.step > 0)
    for _ in range(2):  # a terminal and a launch file each send one
        client.simulator.process.send_signal(number)
    assert client.simulator.wait() == 0
    assert not re.search(r"\[(ERROR|WARN)\]|\w+Error", client.simulator.log)


def test_it_never_runs_ahead_of_the_pace_asked_for(start):
    client = start(SCENE, real_time_factor=4)
    states = client.listen(FleetState, "unisim/state")
    states.first()
    began = time.monotonic()
    play(client)
    states.first(lambda state: state.step == 41)
    assert time.monotonic() - began >= 40 * 0.05 / 4


def test_when_it_cannot_keep_up_it_says_so_and_skips_no_step(start):
    scene = {"agents": [{"command": [1, 0]}], "crowds": [{"count": 400, "center": [0, 99]}]}
    client = start(scene, real_time_factor=1e6)
    reports = client.listen(DiagnosticArray, "/diagnostics")
    states = client.listen(FleetState, "unisim/state")
    states.first()
    play(client)
    report = reports.first(lambda report: report.status[0].level == DiagnosticStatus.WARN)
    values = diagnosed(report)
    assert 0 < float(values["real_time_factor"]) < float(values["real_time_factor_asked"]) == 1e6
    assert float(values["longest_delay_ms"]) > 250  # beyond what is made up for
    client.simulator.wait_for_log("Cannot keep up")
    states.first(lambda state: state.step > 100)
    moving = [state for state in states if state.step][:100]
    assert [state.step for state in moving] == list(range(1, 101))
    for state in moving:
        assert state.x[0] == pytest.approx(state.step * 0.05) == seconds(state.header.stamp)


def test_a_reader_that_hangs_does_not_hold_up_the_steps(start, run_beside, tmp_path):
    client = start({"crowds": [{"count": 200, "driver": "command"}]})
    script = tmp_path / "reader.py"
    script.write_text(
        "import os, rclpy, signal, unisim_ros.msg\n"
        "def hang(state):\n"
        "    print('hanging', flush=True)\n"
        "    os.kill(os.getpid(), signal.SIGSTOP)\n"
        "    raise SystemExit\n"
        "rclpy.init()\n"
        "node = rclpy.create_node('reader')\n"
        "node.create_subscription(unisim_ros.msg.FleetState, 'unisim/state', hang, 1)\n"
        "rclpy.spin(node)\n"
    )
    reader = run_beside(client, script)
    try:
        assert reader.stdout.readline() == "hanging\n"
        assert client.step(2000).state.step == 2000  # twice the history of the topic
    finally:
        reader.send_signal(signal.SIGCONT)


def test_no_work_is_done_for_a_topic_that_nobody_reads(start):
    agent = {"name": "robot1", "lidar": True, "goal": [1, 0], "command": [1, 0]}
    client = start({"agents": [agent]}, command=[sys.executable, ROOT / "test/ros/spy.py"])

    def called_in(steps):
        assert client.call(StepSimulation, "unisim/step_simulation", steps=steps).result.result == 1
        return set(re.findall(r"called (\w+)", client.simulator.log))

    assert called_in(50) == set()
    client.listen(Twist, "robot1/suggested_vel").first()
    client.listen(LaserScan, "robot1/scan", qos_profile_sensor_data).first()
    assert called_in(50) == {"suggest", "sense"}


def test_without_simulation_interfaces_it_says_so_once_and_serves_the_rest(start):
    client = start(SCENE, command=node_without("simulation_interfaces"))
    assert client.step(3).state.step == 3
    assert client.simulator.log.count("simulation_interfaces is not installed") == 1
    assert "/unisim/spawn_entity" not in dict(client.node.get_service_names_and_types())


def test_it_runs_on_the_plain_executor_that_older_releases_have(start):
    client = start(SCENE, command=node_without("rclpy.experimental"), start_paused=False)
    states = client.listen(FleetState, "unisim/state")
    publisher = client.publisher(Twist, "robot1/cmd_vel")
    settle(client)
    publisher.publish(twist(0.5))
    assert states.first(lambda state: state.v[0]).v[0] == 0.5
    assert client.call(FirstCollision, "unisim/first_collision").from_step > 0
    assert client.simulator.stop() == 0


def test_a_publication_that_dds_refuses_is_tried_again_and_is_never_fatal(start):
    """DDS refuses only in a race with its own thread, so the refusals are staged."""
    refusing = """
import itertools, rclpy.publisher
publish, calls = rclpy.publisher.Publisher.publish, itertools.count()
def refuse(publisher, message):
    topic = publisher.topic_name
    if topic == "/unisim/suggested_velocities" or topic == "/unisim/state" and next(calls) % 3:
        raise rclpy.publisher._rclpy.RCLError("Failed to publish")
    publish(publisher, message)
rclpy.publisher.Publisher.publish = refuse"""
    client = start("sample", command=node_after(f"exec({refusing!r})"))
    client.listen(FleetCommand, "unisim/suggested_velocities")
    states = client.listen(FleetState, "unisim/state")
    states.first()
    client.step(3)
    states.first(lambda state: state.step == 3)
    assert {state.step for state in states} == {0, 1, 2, 3}
    client.simulator.wait_for_log("Dropped a message on /unisim/suggested_velocities")


def test_a_start_too_crowded_for_suggestions_pauses_with_the_cause(start):
    heap = [{"topics": False}] * (OVERCROWDING_THRESHOLD + 1)
    client = start({"contacts": {"max_contacts": 10}, "agents": heap})
    client.listen(FleetCommand, "unisim/suggested_velocities")
    client.listen(MarkerArray, "unisim/markers")
    assert "max_contacts" in client.simulator.wait_for_log("Paused at step 0")
    answer = client.call(Step, "unisim/step", steps=0, with_suggestions=True)
    assert (answer.success, "max_contacts" in answer.message) == (False, True)
    settle(client)


@pytest.mark.parametrize(("options", "status"), [({}, 0), ({"duration": 1}, 1)])
def test_ctrl_c_while_it_starts_fails_only_a_node_with_a_duration(tmp_path, options, status):
    slow = "import time\nprint('importing', flush=True)\nwhile True: time.sleep(0.05)\n"
    (tmp_path / "slow.py").write_text(slow)
    scene = {"agents": [{"plugin": f"{tmp_path}/slow.py:Slow"}]}
    with Simulator(scene, backend="cpu", wait=False, **options) as simulator:
        simulator.wait_for_log("importing")
        simulator.process.send_signal(signal.SIGINT)
        assert simulator.wait() == status


def test_no_earlier_pass_outlives_a_bad_parameter(tmp_path):
    Verdict(()).write_junit(report := tmp_path / "report.xml")
    with Simulator(junit=report, duration=-1, wait=False) as simulator:
        assert simulator.wait() == 2
    assert not Verdict.read_junit(report).passed

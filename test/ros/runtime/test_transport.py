"""The node's Fast DDS profile, as the system and other nodes see it."""

import os
import signal
from pathlib import Path

import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from rclpy.serialization import serialize_message

from test.ros.talking import diagnosed, node_after, settle, twist
from unisim_ros import Scenario
from unisim_ros.msg import FleetState
from unisim_ros.ros.runtime import transport

pytestmark = pytest.mark.skipif(
    "fastrtps" not in rclpy.get_rmw_implementation_identifier(), reason="needs Fast DDS"
)
ROBOT = {"agents": [{"name": "robot"}]}


def uses_shared_memory(client):
    return "/dev/shm/fast" in Path(f"/proc/{client.simulator.process.pid}/maps").read_text()


def udp_addresses(client):
    """Those that the node's sockets are bound to, as (address in hexadecimal, port)."""
    process = Path(f"/proc/{client.simulator.process.pid}")
    sockets = {os.readlink(link) for link in (process / "fd").iterdir()}
    rows = [line.split() for line in (process / "net/udp").read_text().splitlines()[1:]]
    bound = [row[1].split(":") for row in rows if f"socket:[{row[9]}]" in sockets]
    return {(address, int(port, 16)) for address, port in bound}


def test_the_node_uses_no_shared_memory_and_keeps_to_this_machine(start):
    client = start(ROBOT)
    assert client.step().state.step == 1
    assert not uses_shared_memory(client)
    assert "Error" not in client.simulator.log and "WARN" not in client.simulator.log
    multicast_port, addresses = 7400 + 250 * client.simulator.domain.id, udp_addresses(client)
    assert addresses
    if os.getenv("ROS_DISTRO") != "humble":  # which finds its peers by multicast on loopback
        assert multicast_port not in {port for _, port in addresses}


def test_ros_localhost_only_binds_to_loopback(start):
    client = start(ROBOT, command=node_after("import os; os.environ['ROS_LOCALHOST_ONLY'] = '1'"))
    assert client.step().state.step == 1
    assert not uses_shared_memory(client)
    assert {address for address, _ in udp_addresses(client)} <= {"0100007F", "0100FFEF"}


def test_the_range_is_only_taken_over_where_ros_would_add_shared_memory():
    for wide in ({}, {transport.RANGE: "SUBNET", "ROS_STATIC_PEERS": "a"}):
        text, variables = transport.profile(wide, "heartbeat_period")
        assert not variables and "initialPeersList" not in text
    local = {transport.RANGE: "LOCALHOST", "ROS_STATIC_PEERS": "rover;a<b"}
    text, _ = transport.profile(local, "heartbeat_period")
    assert all(f"<address>{peer}</address>" in text for peer in ("rover", "a&lt;b", "127.0.0.1"))


def test_a_profile_that_is_not_accepted_leaves_ros_its_own_range(start):
    spoil = (
        "from unisim_ros.ros.runtime import transport as t; t.profile = lambda *_: ('<no/>', {})"
    )
    client = start(ROBOT, command=node_after(spoil))
    assert client.step().state.step == 1
    assert "has not accepted the node's profile" in client.simulator.log
    assert uses_shared_memory(client)


@pytest.mark.parametrize("named", [True, False])
def test_a_users_profile_wins(start, tmp_path, named):
    for name in transport.USER_FILES:
        (tmp_path / name).write_text(
            '<profiles><data_writer profile_name="own" is_default_profile="true"><qos><lifespan>'
            "<duration><sec>7</sec></duration></lifespan></qos></data_writer></profiles>"
        )
    path = str(tmp_path / transport.USER_FILES[0])
    step = f"os.environ['FASTRTPS_DEFAULT_PROFILES_FILE'] = {path!r}"
    step = step if named else f"os.chdir({str(tmp_path)!r})"
    client = start(ROBOT, command=node_after(f"import os; {step}"))
    (info,) = client.wait_until(lambda: client.node.get_publishers_info_by_topic("/robot/odom"))
    assert info.qos_profile.lifespan.nanoseconds == 7 * 10**9
    assert "not by the node's own profile" in client.simulator.log


def test_every_state_of_a_large_fleet_arrives(start):
    count = 100_000
    client = start({"dt": 0.02, "crowds": [{"count": count, "driver": "command"}]})
    states = client.listen(FleetState, "unisim/state")
    states.first()
    for step in range(1, 6):
        client.step()
        assert len(states.first(lambda state, step=step: state.step == step).x) == count
    assert uses_shared_memory(client)
    assert "Error" not in client.simulator.log and "WARN" not in client.simulator.log
    multicast_port = 7400 + 250 * client.simulator.domain.id
    if os.getenv("ROS_DISTRO") != "humble":
        assert multicast_port not in {port for _, port in udp_addresses(client)}
    assert client.simulator.stop() == 0  # the signals are not left blocked


def test_every_state_of_a_burst_of_steps_arrives(start):
    client = start({"dt": 0.02, "crowds": [{"count": 10_000, "driver": "command"}]})
    states = client.listen(FleetState, "unisim/state")
    states.first()
    client.step(20)
    states.first(lambda state: state.step == 20)
    assert sorted({state.step for state in states}) == list(range(21))


@pytest.mark.parametrize(
    ("own_topics", "others", "kind"),
    [
        (2, 1_900, "plain"),
        (2, 9_000, "medium_messages"),
        (2, 20_000, "large_messages"),
        (200, 20_000, "medium_messages"),
        (400, 0, "many_topics"),
    ],
)
def test_the_fleet_chooses_the_profile(own_topics, others, kind):
    crowds = [{"count": own_topics, "topics": True}, {"name": "other", "count": others}]
    assert transport.kind_for(Scenario.from_dict({"crowds": crowds})) == kind


@pytest.mark.parametrize("kind", ["many_topics", "large_messages"])
def test_a_profile_can_be_named_and_yields_to_a_full_folder(start, kind):
    spoil = (
        f"import os; os.environ['UNISIM_TRANSPORT'] = {kind!r}; "
        "from unisim_ros.ros.runtime import transport as t; t._has_room = lambda: False"
    )
    client = start(ROBOT, command=node_after(spoil))
    assert client.step().state.step == 1
    assert not uses_shared_memory(client) and "Error" not in client.simulator.log
    assert ("--shm-size" in client.simulator.log) == (kind == "large_messages")


def test_commands_that_the_middleware_drops_are_counted(start):
    """A frozen node's socket overflows, and a publisher with no history has nothing to repeat."""
    client = start(ROBOT)
    reports = client.listen(DiagnosticArray, "/diagnostics")
    publisher, command = client.publisher(Twist, "robot/cmd_vel", 1), serialize_message(twist(1))

    def count(key):
        publisher.publish(command)
        return int(diagnosed(reports[-1])[key]) if reports else 0

    settle(client)
    client.wait_until(lambda: count("commands_received"))
    assert count("commands_lost") == 0
    client.simulator.process.send_signal(signal.SIGSTOP)
    try:
        for _ in range(60_000):
            publisher.publish(command)
    finally:
        client.simulator.process.send_signal(signal.SIGCONT)
    assert client.wait_until(lambda: count("commands_lost")) <= 60_000
    assert "The middleware has lost" in client.simulator.wait_for_log("lost")

"""The tables of docs/ros.md against a running node, and the program in docs/planners.md."""

import re

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from test.manual import page_text
from test.ros.talking import ROOT, diagnosed, settle
from unisim_ros.engine import queries
from unisim_ros.engine.common.enums import Cause, EventKind
from unisim_ros.ros.parameters import PARAMETERS
from unisim_ros.ros.services import first_collision, stepping
from unisim_ros.ros.services.simulation_interfaces import entities
from unisim_ros.scenario.schema.agents import SENSOR_KEYS

MANUAL = page_text("ros.md")
# ROS's own, and those of docs/recording.md.
ELSEWHERE = "parameter|type_description|rosout|unisim/recording/"


def rows(*header):
    """Those of every table whose header begins with these cells."""
    found = []
    for table in re.findall(r"(?m)(?:^\|.*\n)+", MANUAL):
        lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
        if tuple(lines[0][: len(header)]) == header:
            found += lines[2:]
    return found


def quoted(cell):
    return re.findall(r"`(.+?)`", cell)


def in_graph(name):
    return "/" + name.lstrip("/").replace("<agent>", "robot1").replace("<door>", "gate")


@pytest.fixture(scope="module")
def nodes(start_shared):
    """One for each layout of TF, with a robot that has every topic."""
    robot = {"name": "robot1", "urdf": ROOT / "config/robots/rover.urdf", "x": -9}
    robot |= dict.fromkeys((*SENSOR_KEYS, "coordinated"), True)
    scene = {"map": ROOT / "config/scenarios/maps/warehouse.yaml", "agents": [robot]}
    scene["doors"] = [{"name": "gate", "points": [[20, 0], [20, 1]]}]
    layouts = ("namespaced", "shared")
    clients = [start_shared(scene, tf_layout=each, follow_initialpose=True) for each in layouts]
    for client in clients:
        settle(client)
    return clients


def test_parameters():
    listed = {
        quoted(name)[0]: ("" if default == "empty" else yaml.safe_load(default.strip("`")), live)
        for name, default, live, _ in rows("parameter")
    }
    assert listed == {p.name: (p.default, "yes" * p.live) for p in PARAMETERS.values()}


def test_topics_with_their_types_and_qos(nodes):
    found, unreliable = {}, set()
    for node in (client.node for client in nodes):
        for topic, (kind,) in node.get_topic_names_and_types():
            if re.search(ELSEWHERE, topic):
                continue
            way = "in"
            for publisher in node.get_publishers_info_by_topic(topic):
                qos = publisher.qos_profile
                way = "latched" if qos.durability == DurabilityPolicy.TRANSIENT_LOCAL else "out"
                if qos.reliability != ReliabilityPolicy.RELIABLE:
                    unreliable.add(topic)
            found[topic] = (kind.rpartition("/")[2], way)
    assert found == {
        in_graph(quoted(name)[0]): (quoted(kind)[0], way)
        for name, kind, way, _ in rows("topic", "type")
    }
    assert not unreliable


def test_services(nodes):
    offered = nodes[0].node.get_service_names_and_types()
    standard = [(names, None) for names, _ in rows("service", "notes")]
    own = [(names, quoted(kind)[0]) for names, kind, _ in rows("service", "type")]
    assert {in_graph(name): kind for names, kind in own + standard for name in quoted(names)} == {
        name: None if kind.startswith("simulation_interfaces/") else kind.rpartition("/")[2]
        for name, (kind,) in offered
        if not re.search(ELSEWHERE, name)
    }


def test_diagnostics(nodes):
    report = nodes[0].listen(DiagnosticArray, "/diagnostics").first()
    assert {key for keys, _ in rows("key") for key in quoted(keys)} == set(diagnosed(report))


def test_events():
    listed = {k: set(quoted(who)) for kinds, who, _ in rows("`kind`") for k in quoted(kinds)}
    assert set(listed) == {kind.name.lower() for kind in EventKind} - {"collision"}
    assert {cause.name.lower() for cause in Cause if cause} < set().union(*listed.values())


def test_limits():
    numbers = [n for _, text in rows("limit") for n in re.findall(r"\d[\d,]*\d", text)]
    assert [int(number.replace(",", "")) for number in numbers] == [
        stepping.MAX_STEPS,
        stepping.MAX_RECORDS,
        queries.MAX_STEPS,
        queries.MAX_AGENT_STEPS,
        first_collision.MAX_CANDIDATES,
        first_collision.MAX_PAIRS,
        entities.MAX_STATES,
    ]


def test_the_program_that_steps_by_service_brings_its_ring_home(capsys):
    page = page_text("planners.md")
    (program,) = re.findall(r"(?s)```python\n(from .*?)```", page)
    names = {}
    exec(program, names)
    assert capsys.readouterr().out == "0\n"
    state = names["answer"].state
    assert max(map(abs, state.v)) < 0.01
    assert state.x[0] < -1  # it began on the positive x axis

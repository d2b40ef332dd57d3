"""What the node packs by hand, rclpy's own deserializer reads back."""

import math
import random
import struct
from collections import Counter

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseArray, Twist, TwistStamped, Vector3
from nav_msgs.msg import OccupancyGrid
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from test.ros.talking import planar, seconds
from unisim_ros import Scenario, Simulation
from unisim_ros.msg import (
    CollisionArray,
    EventArray,
    FleetCommand,
    FleetInfo,
    FleetProximity,
    FleetState,
)
from unisim_ros.ros.publishers.markers.shapes import Shape, marker_array
from unisim_ros.ros.publishers.tf import tf_message
from unisim_ros.scenario import OccupancyMap
from unisim_ros.wire import cdr, messages

# Every length modulo 8, since each needs other padding.
NAMES = ["r" * length for length in range(1, 10)]


@pytest.fixture(params=[0, 1, 2, 9])
def sim(request):
    agents = [
        {"name": name, "x": 2 * k, "y": -k, "z": k / 4, "theta": k / 3, "command": [0.5, 0.25]}
        for k, name in enumerate(NAMES[: request.param])
    ]
    simulation = Simulation(Scenario.from_dict({"agents": agents}), backend="cpu")
    simulation.step(23)
    return simulation


def read(packed, kind):
    message = deserialize_message(packed, kind)
    if hasattr(message, "header"):
        assert (message.header.frame_id, message.header.stamp) == (
            "map",
            Time(sec=1, nanosec=150_000_000),
        )
    return message


def test_fleet_state(sim):
    state = read(messages.fleet_state(sim, 7), FleetState)
    assert (state.step, state.collision_count, state.resets) == (23, 0, 7)
    for column in ("id", "x", "y", "z", "theta", "v", "omega", "lateral"):
        assert list(getattr(state, column)) == list(getattr(sim.state, column))


def test_pose_array(sim):
    poses, state = read(messages.pose_array(sim), PoseArray).poses, sim.state
    found = np.reshape([(*planar(pose), pose.position.z) for pose in poses], (-1, 4))
    assert found == pytest.approx(np.column_stack((state.x, state.y, state.theta, state.z)))


def test_fleet_command(sim):
    ids = sim.state.id
    command = read(messages.fleet_command(sim, np.column_stack((ids + 0.5, -ids))), FleetCommand)
    assert command == FleetCommand(
        step=23, id=ids.tolist(), v=(ids + 0.5).tolist(), omega=(-1.0 * ids).tolist()
    )


def test_fleet_proximity(sim):
    near = read(messages.fleet_proximity(sim), FleetProximity)
    assert near.step == 23
    for column in ("id", "clearance", "nearest", "time_to_collision", "threat"):
        assert list(getattr(near, column)) == list(sim.proximity()[column])


def test_fleet_info(sim):
    info, count = read(messages.fleet_info(sim), FleetInfo), len(sim.agents)
    assert info == FleetInfo(
        header=info.header,
        dt=0.05,
        id=list(range(count)),
        name=NAMES[:count],
        model=["unicycle"] * count,
        driver=["command"] * count,
        radius=[0.25] * count,
        max_speed=[1.0] * count,
        max_ang_vel=[3.0] * count,
        topics=[True] * count,
    )


def test_collisions_and_events(sim):
    names = {-1: "wall", -2: "", **dict(enumerate(sim.agents.names))}
    rows = [(-1, b, 0.5, 11, 1.5, 2.5, 0.6, 0.8, 3.5) for b in names]
    records = np.rec.fromrecords(rows, names="a,b,time,step,x,y,nx,ny,speed")
    batch = read(messages.collision_array(sim, records, 4, 2), CollisionArray)
    assert (batch.step, batch.sequence, batch.resets) == (23, 4, 2)
    assert [(c.name_a, c.name_b) for c in batch.collisions] == [("wall", n) for n in names.values()]
    assert rows == [
        (c.a, c.b, c.time, c.step, c.point.x, c.point.y, c.normal.x, c.normal.y, c.closing_speed)
        for c in batch.collisions
    ]

    rows = [(a, -2, 0.5, 11, 1.5, 2.5, 3.5, "near_miss", "c" * (a + 2)) for a in names]
    records = np.rec.fromrecords(rows, names="a,b,time,step,x,y,value,kind,cause")
    batch = read(messages.event_array(sim, records, 5, 3), EventArray)
    assert (batch.step, batch.sequence, batch.resets) == (23, 5, 3)
    assert [(e.name_a, e.name_b) for e in batch.events] == [(n, "") for n in names.values()]
    assert rows == [
        (e.a, e.b, e.time, e.step, e.point.x, e.point.y, e.value, e.kind, e.cause)
        for e in batch.events
    ]


def test_transforms():
    numbers = messages.pose_table([1.0], [2.0], [3.0], [0.5]).tobytes()
    links = [(parent, child, numbers) for parent in NAMES for child in NAMES]
    found = deserialize_message(tf_message(cdr.stamp(2_500_000_000), links), TFMessage).transforms
    assert [(t.header.frame_id, t.child_frame_id) for t in found] == [link[:2] for link in links]
    for link in found:
        assert seconds(link.header.stamp) == 2.5
        assert link.transform.translation == Vector3(x=1.0, y=2.0, z=3.0)
        assert link.transform.rotation.z == pytest.approx(math.sin(0.25))
        assert link.transform.rotation.w == pytest.approx(math.cos(0.25))


def test_occupancy_grid():
    occupancy = OccupancyMap(np.array([[0, 100, -1], [50, 0, 100]]), 0.25, (1.0, -2.0, 0.5))
    grid = deserialize_message(messages.occupancy_grid(occupancy), OccupancyGrid)
    assert grid.header.frame_id == "map"
    assert (grid.info.width, grid.info.height, grid.info.resolution) == (3, 2, 0.25)
    assert planar(grid.info.origin) == pytest.approx((1.0, -2.0, 0.5))
    assert list(grid.data) == [0, 100, -1, 50, 0, 100]


def test_markers():
    colour = (0.25, 0.5, 0.75, 1.0)
    shapes = [
        Shape(
            name, Marker.SPHERE_LIST, 0.5, colour, np.full((k + 1, 3), k), k, name[::2], (1, 2, 3)
        )
        for k, name in enumerate(NAMES)
    ]
    markers = deserialize_message(marker_array(shapes), MarkerArray).markers
    assert len(markers) == len(NAMES)
    for k, (name, marker) in enumerate(zip(NAMES, markers)):
        assert (marker.header.frame_id, marker.ns, marker.id) == ("map", name, k)
        assert (marker.type, marker.action, marker.text) == (Marker.SPHERE_LIST, 0, name[::2])
        assert (marker.color.r, marker.color.g, marker.color.b, marker.color.a) == colour
        assert (planar(marker.pose), marker.scale) == ((1, 2, 0), Vector3(x=0.5, y=0.5, z=0.5))
        assert [(p.x, p.y, p.z) for p in marker.points] == [(k, k, k)] * (k + 1)


@pytest.mark.parametrize("frame", ["", *NAMES])
def test_a_twist_is_read_as_rclpy_wrote_it(frame):
    twist = Twist(linear=Vector3(x=1.0, y=2.0, z=3.0), angular=Vector3(x=4.0, y=5.0, z=6.0))
    stamped = TwistStamped(header=Header(stamp=Time(sec=7, nanosec=8), frame_id=frame), twist=twist)
    assert cdr.read_twist(serialize_message(twist), False) == (None, (1, 2, 3, 4, 5, 6))
    assert cdr.read_twist(serialize_message(stamped), True) == (7_000_000_008, (1, 2, 3, 4, 5, 6))


def test_a_big_endian_twist_is_read_as_rclpy_reads_it():
    data = bytes(4) + struct.pack(">6d", 1, 2, 3, 4, 5, 6)
    assert cdr.read_twist(data, False)[1][5] == deserialize_message(data, Twist).angular.z == 6


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_damaged_bytes_are_refused_or_read_as_rclpy_reads_them(kind):
    chance, message = random.Random(5), kind()
    if stamped := kind is TwistStamped:
        message.header.frame_id = "base_link"
    whole, outcomes = serialize_message(message), Counter()
    for _ in range(3000):
        data = bytearray(whole[: chance.choice([chance.randrange(len(whole)), None])])
        for _ in range(chance.randrange(4) if data else 0):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 255, chance.randrange(256)])
        try:
            _, numbers = cdr.read_twist(bytes(data), stamped)
        except ValueError:
            outcomes["refused"] += 1
            continue
        try:
            theirs = deserialize_message(bytes(data), kind)
        except RuntimeError:  # it also minds bytes that hold no number
            continue
        outcomes["read"] += 1
        twist = theirs.twist if stamped else theirs
        np.testing.assert_equal((numbers[0], numbers[5]), (twist.linear.x, twist.angular.z))
    assert min(outcomes["refused"], outcomes["read"]) > 500


def test_large_arrays_are_packed_as_small_ones_are():
    large = Simulation(Scenario.from_dict({"crowds": [{"count": 2500}]}), backend="cpu")
    state = deserialize_message(messages.fleet_state(large, 0), FleetState)
    for name in ("id", "x", "y", "theta", "lateral"):
        assert list(getattr(state, name)) == getattr(large.state, name).tolist()
    info = deserialize_message(messages.fleet_info(large), FleetInfo)
    assert list(info.radius) == large.agents.radius.tolist()
    last = deserialize_message(messages.pose_array(large), PoseArray).poses[-1]
    assert planar(last) == pytest.approx([state.x[-1], state.y[-1], state.theta[-1]])

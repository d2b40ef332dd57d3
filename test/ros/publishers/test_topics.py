"""What the node publishes in an open world, against values worked out by hand."""

import math

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseArray, PoseStamped, Twist
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from visualization_msgs.msg import Marker, MarkerArray

from test.ros.talking import LATCHED, fleet, planar, seconds, settle, stamped_at
from unisim_ros import Scenario, Simulation
from unisim_ros.msg import (
    CollisionArray,
    EventArray,
    FleetCommand,
    FleetInfo,
    FleetProximity,
    FleetState,
)
from unisim_ros.ros.runtime.endpoints import MANY_AGENTS

SCENE = {
    "dt": 0.1,
    "agents": [
        {"name": "robot1", "goal": [9, 3]},
        {"name": "robot2", "x": 2.8, "theta": math.pi, "radius": 0.5, "max_speed": 2},
        {"name": "high", "y": 20, "z": 1.5, "theta": math.pi / 2, "goal": [0, 30]},
    ],
    "crowds": [{"count": 1, "layout": "grid", "center": [50, 50], "goals": "none", "theta": 0}],
}
HEAD_ON = fleet({0: (1, 0), 1: (1, 0)})  # the gap of 2.05 m closes after 1.025 s


@pytest.fixture(scope="module")
def shared(start_shared):
    return start_shared(SCENE, command_timeout=0)


def test_the_state_and_the_clock_come_for_every_step(client):
    clock, states = client.listen(Clock, "/clock"), client.listen(FleetState, "unisim/state")
    assert states.first().step == 0
    client.step(20, commands=fleet({0: (0.5, -1.0)}))
    x = y = theta = 0.0
    for step in range(1, 21):
        x, y, theta = x + 0.05 * math.cos(theta), y + 0.05 * math.sin(theta), theta - 0.1
        state = states.first(lambda s, step=step: s.step == step)
        assert (state.header.frame_id, list(state.id)) == ("map", [0, 1, 2, 3])
        assert seconds(state.header.stamp) == pytest.approx(step / 10)
        assert list(state.x) == pytest.approx([x, 2.8, 0, 50])
        assert list(state.y) == pytest.approx([y, 0, 20, 50])
        assert (state.theta[0], state.v[0], state.omega[0]) == pytest.approx((theta, 0.5, -1))
        assert list(state.z) == [0, 0, 1.5, 0]
        clock.first(lambda tick, state=state: tick.clock == state.header.stamp)


def test_the_clock_is_repeated_while_paused(client):
    client.step(3)
    clock = client.listen(Clock, "/clock")
    client.wait_until(lambda: len(clock) >= 3)
    assert {seconds(tick.clock) for tick in clock} == {0.3}


def test_poses_of_one_agent_and_of_all(client):
    own, everyone = (
        client.listen(PoseStamped, "high/pose"),
        client.listen(PoseArray, "unisim/poses"),
    )
    settle(client)
    client.step(4, commands=fleet({2: (1, 0)}))
    pose, poses = own.first(stamped_at(0.4)), everyone.first(stamped_at(0.4))
    assert pose.header.frame_id == poses.header.frame_id == "map"
    assert (*planar(pose.pose), pose.pose.position.z) == pytest.approx((0, 20.4, math.pi / 2, 1.5))
    assert [p.position.x for p in poses.poses] == pytest.approx([0, 2.8, 0, 50])
    assert poses.poses[2] == pose.pose


def test_the_roster_is_latched_and_a_crowd_has_no_topics(client):
    for _ in range(2):
        info = client.listen(FleetInfo, "unisim/agents", LATCHED).first()
        assert (info.dt, list(info.id)) == (0.1, [0, 1, 2, 3])
        assert info.name == ["robot1", "robot2", "high", "agent_3"]
        assert (list(info.radius), list(info.max_speed)) == ([0.25, 0.5, 0.25, 0.25], [1, 2, 1, 1])
        assert info.driver == ["command"] * 3 + ["suggestion"]
        assert list(info.topics) == [True, True, True, False]
    topics = dict(client.node.get_topic_names_and_types())
    own = "cmd_vel action desired_vel goal_pose pose odom suggested_vel tf tf_static bumper"
    assert {t for t in topics if t.startswith(("/high/", "/agent_3/"))} == {
        f"/high/{name}" for name in own.split()
    }


def test_suggestions_are_the_engines(client):
    client.step(5, commands=HEAD_ON)
    sim = Simulation(Scenario.from_dict(SCENE), backend="cpu")
    sim.command({"robot1": (1, 0), "robot2": (1, 0)})
    sim.step(5)
    everyone = client.listen(FleetCommand, "unisim/suggested_velocities").first()
    assert (everyone.step, list(everyone.id)) == (5, [0, 1, 2, 3])
    assert [[v, omega] for v, omega in zip(everyone.v, everyone.omega)] == sim.suggest().tolist()
    assert (everyone.v[2], everyone.omega[2]) == pytest.approx((1, 0), abs=1e-9)  # a free way
    own = client.listen(Twist, "robot1/suggested_vel").first()
    assert (own.linear.x, own.angular.z) == (everyone.v[0], everyone.omega[0])


def test_proximity_gives_clearance_and_time_to_collision(client):
    client.step(5, commands=HEAD_ON)
    near = client.listen(FleetProximity, "unisim/proximity").first()
    assert (near.step, list(near.id)) == (5, [0, 1, 2, 3])
    assert list(near.clearance) == pytest.approx([1.05, 1.05, math.inf, math.inf])
    assert list(near.time_to_collision) == pytest.approx([0.525, 0.525, math.inf, math.inf])
    assert list(near.nearest) == list(near.threat) == [1, 0, -2, -2]


def test_a_contact_is_published_once_and_a_late_reader_gets_it(client):
    answer = client.step(30, commands=HEAD_ON)
    resets = answer.state.resets
    client.step(30, commands=fleet({0: (-1, 0), 1: (-1, 0)}))
    batches = client.listen(CollisionArray, "unisim/collisions", LATCHED)
    second = batches.first(lambda batch: batch.resets == resets and batch.step > 30)
    first, last = [batch for batch in batches if batch.resets == resets]
    assert (last, last.sequence) == (second, first.sequence + 1)
    assert (first.step, seconds(first.header.stamp)) == (11, 1.1)
    (hit,) = first.collisions
    assert (hit.a, hit.b, hit.name_a, hit.name_b, hit.step) == (0, 1, "robot1", "robot2", 11)
    assert (hit.time, hit.point.x, hit.closing_speed) == pytest.approx((1.025, 1.275, 2))
    assert (hit.point.y, hit.normal.x, hit.normal.y) == pytest.approx((0, 1, 0), abs=1e-9)
    assert (answer.collisions, answer.state.collision_count) == ([hit], 1)


def test_events_of_every_kind(start):
    ahead = {"command": [1, 0]}
    agents = [
        {"name": "through", **ahead},
        {"name": "post", "x": 1.05},
        {"name": "grazing", "y": 10, **ahead},
        {"name": "grazed", "x": 1, "y": 10.52},
        {"name": "arriving", "y": 20, "goal": [1, 20], **ahead},
        {"name": "filtered", "y": 30, "driver": "filter", "brake_only": True, **ahead},
        {"name": "blocking", "x": 1.5, "y": 30},
    ]
    client = start({"dt": 0.1, "agents": agents})
    batches = client.listen(EventArray, "unisim/events")
    settle(client)
    expected = client.step(30).events
    client.wait_until(lambda: sum(len(batch.events) for batch in batches) >= len(expected))
    assert [event for batch in batches for event in batch.events] == expected
    assert [batch.sequence for batch in batches] == list(range(1, len(batches) + 1))
    assert all(event.step == batch.step for batch in batches for event in batch.events)
    events = {(event.kind, event.name_a): event for event in reversed(expected)}
    end, miss = events["contact_end", "through"], events["near_miss", "grazing"]
    assert (end.name_b, end.step) == ("post", 16)
    assert (miss.name_b, miss.value) == ("grazed", pytest.approx(0.02))
    arrival = events["goal_reached", "arriving"]
    assert (arrival.step, arrival.b, arrival.name_b) == (8, -2, "")
    assert events["intervention", "filtered"].cause


def test_markers_show_bodies_headings_names_goals_suggestions_and_collisions(client):
    client.step(11, commands=HEAD_ON)
    clear, *markers = client.listen(MarkerArray, "unisim/markers").first().markers
    assert clear.action == Marker.DELETEALL

    def points(namespace):
        shown = [marker for marker in markers if marker.ns == namespace]
        return [(round(p.x, 6), round(p.y, 6)) for marker in shown for p in marker.points]

    assert sorted(points("bodies")) == [(0, 20), (1.1, 0), (1.7, 0), (50, 50)]
    assert [m.scale.x for m in markers if m.ns == "bodies"] == [0.5, 1.0, 0.5]
    assert points("headings")[:4] == [(1.1, 0), (1.35, 0), (1.7, 0), (1.2, 0)]
    assert [m.text for m in markers if m.ns == "names"] == ["robot1", "robot2", "high", "agent_3"]
    assert points("goals") == [(9, 3), (0, 30)]
    assert points("suggestions")[4:6] == [(0, 20), (0, 21)]
    assert points("collisions") == [(1.275, 0)]


def test_a_stuck_agent_is_reported_and_marked_until_it_moves(client):
    events = client.listen(EventArray, "unisim/events")
    client.step(250)
    stuck = events.first(lambda batch: batch.events[0].kind == "stuck").events
    assert [(e.name_a, e.b, e.cause) for e in stuck] == [
        (name, -2, "standing") for name in ("robot1", "high")
    ]
    inbox = client.listen(MarkerArray, "unisim/markers")
    drawn = {(m.ns, m.id): m for m in inbox.first().markers}
    assert [(p.x, p.y) for p in drawn["troubles", 0].points] == [(0, 0), (0, 20)]
    assert drawn["reasons", 1].text == "stuck: it stands with nothing in its way"
    client.step(8, commands=HEAD_ON)
    gone = ("reasons", 1, Marker.DELETE)
    inbox.first(lambda array: any((m.ns, m.id, m.action) == gone for m in array.markers))


def test_diagnostics_name_the_backend_and_the_step_time(client):
    client.step(11, commands=HEAD_ON)
    (status,) = client.listen(DiagnosticArray, "/diagnostics").first().status
    assert (status.name, status.level) == ("unisim: simulation", DiagnosticStatus.OK)
    values = {pair.key: pair.value for pair in status.values}
    assert float(values.pop("step_time_ms")) > 0
    assert float(values.pop("real_time_factor")) >= 0
    assert values == {
        "commands_received": "0",
        "commands_lost": "0",
        "latency_allowed_ms": "0",
        "longest_delay_ms": "0",
        "state": "paused",
        "backend": "cpu",
        "agents": "4",
        "step": "11",
        "collisions": "1",
        "real_time_factor_asked": "1",
    }


def test_a_reader_that_joins_a_large_playing_fleet_then_gets_every_step(start):
    crowd = {"count": MANY_AGENTS + 1, "driver": "command", "topics": True}
    client = start({"dt": 0.05, "crowds": [crowd]}, start_paused=False)
    inbox = client.listen(Odometry, "agent_3/odom")
    client.wait_until(lambda: len(inbox) >= 12)
    stamps = [seconds(odom.header.stamp) for odom in inbox]
    assert np.diff(stamps) == pytest.approx(0.05)

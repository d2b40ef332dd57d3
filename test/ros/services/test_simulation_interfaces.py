"""The services of simulation_interfaces."""

import math
import re
import shlex
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
import rclpy
import yaml
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Twist, Vector3
from nav_msgs.msg import Odometry
from rclpy.signals import SignalHandlerOptions
from simulation_interfaces import msg, srv
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from test.manual import blocks
from test.ros.talking import (
    LATCHED,
    OK,
    fleet,
    node_after,
    planar,
    play,
    reset,
    seconds,
    settle,
    step_until,
    twist,
)
from unisim_ros.msg import FleetInfo, FleetState
from unisim_ros.recording.entry_writer import SNAPSHOT_ENTRIES
from unisim_ros.ros.harness import Domain
from unisim_ros.ros.node import SimulatorNode
from unisim_ros.srv import SnapshotFile

SCENE = {
    "dt": 0.1,
    "walls": [{"points": [[20, 20], [22, 20], [22, 22], [20, 22]], "closed": True}],
    "defaults": {"max_speed": 2},
    "agents": [
        {"name": "robot1", "odometry": {"linear_drift": 0.1}},
        {"name": "robot2", "x": 2, "theta": math.pi / 2},
        {"name": "walker", "y": 10, "driver": "suggestion", "goal": [9, 10]},
        {"name": "post", "y": -10, "max_speed": 0, "max_ang_vel": 0},
    ],
}
EVERYONE = ["robot1", "robot2", "walker", "post"]
STOPPED, PLAYING, PAUSED, QUITTING = range(4)
VERSION_2 = hasattr(srv.SpawnEntity.Request, "entity_resource")
SPAWNS_MANY = pytest.mark.skipif(
    not hasattr(srv, "SpawnEntities"), reason="this simulation_interfaces lacks SpawnEntities"
)


@pytest.fixture(scope="module")
def shared(start_shared):
    return start_shared(SCENE, command_timeout=0, real_time_factor=10)


def call(client, service, **fields):
    kind = getattr(srv, service.title().replace("_", ""))
    return client.call(kind, f"unisim/{service}", **fields)


def pose(x, y, theta=0.0):
    turn = Quaternion(z=math.sin(theta / 2), w=math.cos(theta / 2))
    return Pose(position=Point(x=float(x), y=float(y)), orientation=turn)


def spawn(client, name="new", text="{}", uri="", at=None, frame="", **fields):
    resource = {"uri": uri, "resource_string": text}
    if VERSION_2:
        resource = {"entity_resource": msg.Resource(**resource)}
    place = PoseStamped(header=Header(frame_id=frame), pose=at or pose(-5, -5))
    return call(client, "spawn_entity", name=name, initial_pose=place, **resource, **fields)


def set_entity(client, name, **state):
    flags = {"set_pose": True, "set_twist": True} if VERSION_2 else {}
    answer = call(client, "set_entity_state", entity=name, state=msg.EntityState(**state), **flags)
    return answer.result.result


def set_state(client, state):
    answer = call(client, "set_simulation_state", state=msg.SimulationState(state=state))
    return answer.result.result


def entities(client, **filters):
    answer = call(client, "get_entities", filters=msg.EntityFilters(**filters))
    return answer.entities if answer.result.result == OK else answer.result.result


def bounds(kind, *points):
    return msg.Bounds(type=kind, points=[Vector3(x=float(x), y=float(y)) for x, y in points])


def test_features(client):
    features = call(client, "get_simulator_features").features
    assert list(features.features) == [
        0,
        1,
        4,
        6,
        8,
        9,
        10,
        11,
        *range(20, 27),
        31,
        32,
        *[50] * hasattr(srv, "SpawnEntities"),
    ]
    assert features.spawn_formats == ["yaml", "urdf"]


def test_play_pause_step_and_stop(client):
    def state():
        return call(client, "get_simulation_state").state.state

    assert (state(), set_state(client, PAUSED), set_state(client, 9)) == (PAUSED, 101, 103)
    assert call(client, "step_simulation", steps=7).result.result == OK
    assert call(client, "step_simulation", steps=2**63).result.result == 4
    assert client.step(0).state.step == 7
    assert (set_state(client, PLAYING), state()) == (OK, PLAYING)
    assert call(client, "step_simulation").result.result == 4
    client.listen(FleetState, "unisim/state").first(lambda state: state.step > 7)
    assert (set_state(client, STOPPED), state(), client.step(0).state.step) == (OK, STOPPED, 0)
    assert (call(client, "step_simulation").result.result, state()) == (OK, PAUSED)


def test_quitting_answers_and_then_exits(start):
    client = start({"agents": []})
    assert set_state(client, QUITTING) == OK
    assert client.simulator.wait() == 0


@pytest.mark.parametrize("scope", [0, 1, 2, 4, 6, 255])
def test_a_reset_has_the_scope_asked_for_and_is_published_at_once(client, scope):
    time, state, spawned = (bool((scope or 255) & bit) for bit in (1, 2, 4))
    spawn(client)
    before = client.step(20, commands=fleet({0: (1, 0)})).state
    states = client.listen(FleetState, "unisim/state")
    states.first()
    reset(client, scope)
    client.step()
    after = states.first(lambda state: state.resets == before.resets + 1)
    assert (after.step, seconds(after.header.stamp)) == ((0, 0) if time else (20, 2))
    assert (after.x[0], after.collision_count) == ((0, 0) if state else (before.x[0], 1))
    assert entities(client) == EVERYONE + ([] if spawned else ["new"])
    assert client.step().state.v[0] == (0 if state else 1)


def test_a_reset_sends_the_static_frames_the_roster_and_the_walls_again(client):
    frames = client.listen(TFMessage, "robot1/tf_static", LATCHED)
    rosters = client.listen(FleetInfo, "unisim/agents", LATCHED)
    markers = client.listen(MarkerArray, "unisim/markers")
    for inbox in (frames, rosters, markers):
        inbox.first()
        inbox.clear()
    reset(client)
    assert frames.first().transforms[0].child_frame_id == "base_link"
    assert rosters.first().name == EVERYONE
    markers.first(lambda array: any(m.ns == "walls" and len(m.points) == 8 for m in array.markers))


def test_after_a_reset_the_same_commands_give_the_same_run(client):
    runs = []
    for _ in range(2):
        answer = client.step(20, commands=fleet({0: (1, 0)}), with_checksum=True)
        odometry = client.listen(Odometry, "robot1/odom").first()
        runs.append((answer.checksum, answer.collisions, odometry.pose))
        assert call(client, "delete_entity", entity="robot2").result.result == OK
        reset(client)
    assert runs[0] == runs[1]
    assert len(answer.collisions) == 1
    assert odometry.pose.pose.position.x != answer.state.x[0]
    assert call(client, "reset_simulation", scope=8).result.result == 0


def test_filters(client):
    robot, static = (msg.EntityCategory(category=number) for number in (1, 5))
    assert entities(client) == EVERYONE
    assert entities(client, filter="^robot[[:digit:]]+$") == ["robot1", "robot2"]
    assert entities(client, categories=[robot, static]) == ["robot1", "robot2", "post"]
    tags = ["unicycle", "suggestion"]
    assert entities(client, tags=msg.TagsFilter(tags=tags)) == EVERYONE
    assert entities(client, tags=msg.TagsFilter(tags=tags, filter_mode=1)) == ["walker"]
    assert entities(client, bounds=bounds(3, (0, 0), (1.74, 0))) == ["robot1"]
    assert entities(client, bounds=bounds(3, (0, 0), (1.76, 0))) == ["robot1", "robot2"]
    assert entities(client, bounds=bounds(1, (1, 11), (-1, -1)), filter="k") == ["walker"]
    assert entities(client, bounds=bounds(2, (0, 0), (1, 0), (0, 1))) == 0
    assert entities(client, bounds=bounds(3, (0, 0))) == entities(client, filter="(") == 4


def test_an_expression_that_would_take_for_ever_is_refused(client):
    spawn(client, "a" * 60)
    assert entities(client, filter="(a+)+b") == 4


def test_entity_states_are_in_the_world_frame(client):
    client.step(5, commands=fleet({1: (1, 0)}))
    state = call(client, "get_entity_state", entity="robot2").state
    assert (state.header.frame_id, seconds(state.header.stamp)) == ("map", 0.5)
    assert planar(state.pose) == pytest.approx((2, 0.5, math.pi / 2))
    assert (state.twist.linear.x, state.twist.linear.y) == pytest.approx((0, 1))
    several = call(client, "get_entities_states", filters=msg.EntityFilters(filter="robot"))
    assert (several.entities, several.states[1]) == (["robot1", "robot2"], state)

    motion = Twist(linear=Vector3(y=-0.5), angular=Vector3(z=0.25))
    assert set_entity(client, "robot1", pose=pose(3, 4, -math.pi / 2), twist=motion) == OK
    now = client.step(0).state
    found = (now.x[0], now.y[0], now.theta[0], now.v[0], now.omega[0])
    assert found == pytest.approx((3, 4, -math.pi / 2, 0.5, 0.25))


def test_a_wrong_entity_or_state_gets_its_code(client):
    before = client.step(0, with_checksum=True).checksum
    assert call(client, "get_entity_state", entity="nobody").result.result == 2
    assert call(client, "delete_entity", entity="nobody").result.result == 2
    assert set_entity(client, "nobody") == 2
    assert set_entity(client, "robot1", pose=pose(math.nan, 0)) == 101
    assert set_entity(client, "robot1", pose=pose(21, 21)) == 101
    assert set_entity(client, "robot1", pose=Pose(orientation=Quaternion(w=0.0))) == 101
    assert set_entity(client, "robot1", header=Header(frame_id="odom")) == 101
    assert set_entity(client, "robot1", twist=twist(math.inf)) == 4
    assert set_entity(client, "post", twist=twist(1)) == 4
    assert client.step(0, with_checksum=True).checksum == before


def test_a_spawned_agent_can_be_driven_and_deleted(client):
    rosters = client.listen(FleetInfo, "unisim/agents", LATCHED)
    answer = spawn(client, "rover", "radius: 0.4", at=pose(-3, 4, 1))
    assert (answer.result.result, answer.entity_name) == (OK, "rover")
    info = rosters.first(lambda info: "rover" in info.name)
    assert (info.radius[4], info.max_speed[4]) == (0.4, 2)
    assert planar(client.listen(PoseStamped, "rover/pose").first().pose) == pytest.approx(
        (-3, 4, 1)
    )
    publisher = client.publisher(Twist, "rover/cmd_vel")
    settle(client)
    publisher.publish(twist(1.5))
    assert step_until(client, lambda answer: answer.state.v[4]).state.v[4] == 1.5
    assert call(client, "delete_entity", entity="rover").result.result == OK
    client.wait_until(lambda: not publisher.get_subscription_count() and len(rosters[-1].id) == 4)
    spawn(client, "rover")
    again = client.step().state
    assert (again.id[4] > info.id[4], again.v[4]) == (True, 0)


def test_names_namespaces_and_files(client, tmp_path):
    assert spawn(client, "post", allow_renaming=True).entity_name == "post_1"
    assert spawn(client, "", allow_renaming=True).entity_name == "robot_1"
    file = tmp_path / "my agent.yaml"
    file.write_text("name: filed\r\nx: 7\r\n", encoding="utf-8-sig")
    assert spawn(client, "", uri=file.as_uri(), at=Pose()).entity_name == "filed"
    assert client.listen(PoseStamped, "filed/pose").first().pose.position.x == 7
    assert spawn(client, "moved", uri=str(file), entity_namespace="/team/b").result.result == OK
    assert client.listen(PoseStamped, "/team/b/pose").first().pose.position.x == -5
    assert spawn(client, "other", entity_namespace="team/b").result.result == 105


def test_a_urdf_is_relative_to_the_resources_file(client, tmp_path):
    shape = '<collision><geometry><sphere radius="0.3"/></geometry></collision>'
    (tmp_path / "ball.urdf").write_text(f'<robot name="r"><link name="a">{shape}</link></robot>')
    (tmp_path / "ball.yaml").write_text("urdf: ball.urdf")
    assert "ball.urdf" in spawn(client, "ball", text="urdf: ball.urdf").result.error_message
    assert spawn(client, "ball", uri=str(tmp_path / "ball.yaml")).result.result == OK


@pytest.mark.parametrize(
    ("fields", "code", "cause"),
    [
        ({"name": "robot1"}, 101, "taken"),
        ({"name": "2 fast", "allow_renaming": True}, 102, "not a valid ROS name"),
        ({"name": ""}, 102, "give a name"),
        ({"text": '<?xml version="1.0"?><sdf/>'}, 103, "YAML"),
        ({"text": '<?xml version="1.0"?><robot/>'}, 106, "resource_string"),
        ({"uri": "model://turtle"}, 103, "file://"),
        ({"text": ""}, 104, "resource_string"),
        ({"entity_namespace": "a b"}, 105, "a b"),
        ({"entity_namespace": "robot1"}, 105, "taken"),
        ({"text": "raduis: 1"}, 106, 'did you mean "radius"'),
        ({"text": "{radius: "}, 106, "not valid YAML"),
        ({"uri": "no_such_agent.yaml"}, 107, "no_such_agent.yaml"),
        ({"at": pose(math.inf, 0)}, 109, "finite"),
        ({"at": pose(21, 21)}, 109, "wall"),
        ({"frame": "robot1"}, 109, "frame"),
    ],
)
def test_a_wrong_spawn_gets_its_code(client, fields, code, cause):
    result = spawn(client, **fields).result
    assert (result.result, cause in result.error_message) == (code, True), result
    assert entities(client) == EVERYONE


@SPAWNS_MANY
def test_many_are_spawned_at_once_and_each_gets_its_result(client):
    def wanted(name, y, text="{}"):
        resource, place = msg.Resource(resource_string=text), PoseStamped(pose=pose(-5, y))
        return msg.SpawnEntity(name=name, entity_resource=resource, initial_pose=place)

    def outcome(*requests):
        answer = call(client, "spawn_entities", spawn_requests=list(requests))
        return answer.result.result, [(r.result.result, r.entity_name) for r in answer.results]

    assert outcome() == (OK, [])
    assert outcome(wanted("a", 1), wanted("b", 2)) == (OK, [(OK, "a"), (OK, "b")])
    mixed = outcome(wanted("a", 3), wanted("c", 4), wanted("d", 5, "raduis: 1"))
    assert mixed == (150, [(101, ""), (OK, "c"), (106, "")])
    assert outcome(*[wanted("e", 6)] * 1001) == (4, [])
    assert entities(client) == [*EVERYONE, "a", "b", "c"]
    assert list(client.step(0).state.y[4:]) == [1, 2, 4]


@SPAWNS_MANY
def test_a_reset_ends_a_long_list_of_spawns(client):
    resource = msg.Resource(resource_string="{lidar: true}")
    many = [msg.SpawnEntity(allow_renaming=True, entity_resource=resource)] * 1000
    spawning = client.send(srv.SpawnEntities, "unisim/spawn_entities", spawn_requests=many)
    client.listen(FleetInfo, "unisim/agents", LATCHED).first(lambda info: len(info.id) > 4)
    reset(client)
    client.wait_until(spawning.done)
    codes = [each.result.result for each in spawning.result().results]
    assert (spawning.result().result.result, len(codes), codes[0], codes[-1]) == (150, 1000, OK, 4)
    assert entities(client) == EVERYONE


def filled(message, value):
    """As `ros2 service call` fills a request."""
    if isinstance(value, list):
        return [filled(msg.SpawnEntity(), each) for each in value]
    if not isinstance(value, dict):
        return type(message)(value)
    return type(message)(**{n: filled(getattr(message, n), each) for n, each in value.items()})


@SPAWNS_MANY
def test_the_manuals_spawn_works(client):
    (example,) = (block for block in blocks("ros.md", "sh") if "/unisim/spawn_ent" in block)
    *_, service, kind, text = shlex.split(example.replace("\\\n", ""))
    kind = getattr(srv, kind.rpartition("/")[2])
    request = filled(kind.Request(), fields := yaml.safe_load(text))
    answer = client.call(kind, service, **{name: getattr(request, name) for name in fields})
    assert (answer.result.result, entities(client)) == (OK, [*EVERYONE, "rover"])
    assert planar(client.listen(PoseStamped, "rover/pose").first().pose) == (-2, -1, 0)


def test_a_restore_and_a_replay_keep_namespaces(start, tmp_path):
    def drives(client, topic, row):
        publisher = client.publisher(Twist, topic)
        settle(client)
        publisher.publish(twist(0.5))
        return step_until(client, lambda answer: answer.state.v[row]).state.v[row] == 0.5

    client = start({"agents": [{"name": "turtle", "namespace": ""}]}, record=tmp_path / "run")
    assert spawn(client, "rover", entity_namespace="/site/r7").result.result == OK
    assert spawn(client, "other", "namespace: /").result.result == 105
    client.step()
    path = str(tmp_path / "moment.npz")
    assert client.call(SnapshotFile, "unisim/save_snapshot", path=path).success
    assert call(client, "delete_entity", entity="rover").result.result == OK
    assert client.call(SnapshotFile, "unisim/restore_snapshot", path=path).success
    assert drives(client, "/site/r7/cmd_vel", 1) and drives(client, "/cmd_vel", 0)
    assert client.simulator.stop() == 0
    replaying = start("sample", replay=tmp_path / "run", replay_hold=True)
    replaying.step()
    assert replaying.listen(Odometry, "/site/r7/odom").first().pose.pose.position.x == -5


# On a signal, it prints the bytes that are allocated. Resident memory would also count freed ones.
HEAP_REPORT = (
    "import ctypes as c, gc, signal; info = c.CDLL(None).mallinfo2; "
    "info.restype = type('Info', (c.Structure,), {'_fields_': [('n', 10 * c.c_size_t)]}); "
    "used = lambda n: n[4] + n[7]; "  # hblkhd and uordblks
    "signal.signal(signal.SIGUSR1, lambda *_: [gc.collect(), print('heap', used(info().n))])"
)


def test_500_spawns_and_deletes_while_others_drive_leak_nothing(start):
    command = ["env", "PYTHONMALLOC=malloc", "PYTHONUNBUFFERED=1", *node_after(HEAP_REPORT)]
    client = start({"crowds": [{"count": 20}]}, real_time_factor=5, command=command)
    process = client.simulator.process

    def heaps():
        return re.findall(r"^heap (\d+)\n", client.simulator.log, re.MULTILINE)

    def topics():
        """Without r0's: a client that is still looking up their types may miss their end."""
        found = client.node.get_topic_names_and_types()
        return {name: types for name, types in found if not name.startswith("/r0/")}

    def resources():
        play(client, False)
        client.step(SNAPSHOT_ENTRIES)  # the node keeps each spawn until its next snapshot
        settle(client)
        client.wait_until(lambda: not any(n[2].isdigit() for n in topics()), "the topics to go")
        known = len(heaps())
        process.send_signal(signal.SIGUSR1)
        heap = int(client.wait_until(lambda: heaps()[known:], "the heap's size")[0])
        files = len(list(Path(f"/proc/{process.pid}/fd").iterdir()))
        return heap, files, topics()

    def churn(numbers):
        play(client)
        for number in numbers:
            assert spawn(client, f"r{number}", "lidar: true", at=pose(30, 30)).result.result == OK
            assert call(client, "delete_entity", entity=f"r{number}").result.result == OK

    churn([0] * 200)  # which fills the pools of the middleware's discovery
    heap, *others = resources()
    churn(range(50, 550))
    after = resources()
    assert [*after[1:]] == others
    # Fast DDS keeps about 250 bytes for each topic name that it has ever seen.
    assert after[0] - heap < 3_000_000
    state = client.step(0).state
    assert (len(state.id), state.step > 0, state.collision_count) == (20, True, 0)


def test_the_fields_of_version_2_are_served(monkeypatch):
    """Only one version can be installed, so these requests are plain objects of that shape."""
    handlers = {}
    monkeypatch.setattr(
        "unisim_ros.ros.runtime.service_queue.ServiceQueue.advertise",
        lambda _, kind, name, handle, *more, **options: handlers.update({name: handle}),
    )
    with Domain() as domain, domain.joined():
        arguments = ["--ros-args", "-p", "scenario:=head_on", "-p", "backend:=cpu"]
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        node = SimulatorNode()
        try:
            sim = node.load(node.declare_settings()).sim

            def request(service, **fields):
                response = SimpleNamespace()
                list(handlers[service](SimpleNamespace(**fields), response))
                return response.result.result

            code = request(
                "spawn_entity",
                name="new",
                allow_renaming=False,
                entity_resource=SimpleNamespace(uri="", resource_string="radius: 0.4"),
                entity_namespace="",
                initial_pose=PoseStamped(pose=pose(0, 5)),
            )
            assert (code, sim.agents.radius[2]) == (OK, 0.4)
            for x, v, set_pose, expected in ((1, 0.5, False, (0, 0.5)), (2, 0.1, True, (2, 0.5))):
                state = msg.EntityState(pose=pose(x, 5), twist=twist(v))
                flags = {"set_pose": set_pose, "set_twist": not set_pose, "set_acceleration": False}
                assert request("set_entity_state", entity="new", state=state, **flags) == OK
                assert (sim.state.x[2], sim.state.v[2]) == expected
        finally:
            node.close()
            node.destroy_node()
            rclpy.shutdown()

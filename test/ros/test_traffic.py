"""Roads, races, triggers and plugins in the node, and the services that stir them up."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, Twist
from visualization_msgs.msg import MarkerArray

from test.ros.recording.test_recording import replayed
from test.ros.talking import LATCHED, reset, settle, stamped_at, twist, warned
from unisim_ros import srv
from unisim_ros.msg import EventArray, FleetTelemetry, Leaderboard

RADIUS, WIDTH = 40.0, 12.0
ANGLES = np.arange(60) * math.tau / 60
CIRCLE = (RADIUS * np.column_stack((np.cos(ANGLES), np.sin(ANGLES)))).tolist()
SCENE = {
    "dt": 0.05,
    "track": {"points": CIRCLE, "width": WIDTH},
    "race": {"laps": 2},
    "roads": [{"center": [[0, 100], [2000, 100]], "lanes": 2, "lane_width": 4}],
    "terrain": [{"points": [[0, 0], [5, 0], [0, 5]], "grip": 0.5}],
    "agents": [
        {"name": "car", "driver": "lane", "lane": {"index": 0, "at": 10, "speed": 10}},
        *({"name": name, "driver": "racer"} for name in ("ann", "bea", "cat")),
    ],
}
PLUGIN = """
class Faulty:
    def act(self, view):
        if view.time > 0.52:
            raise KeyError("no such gear")
        return [[1.0, 0.0]]
"""


@pytest.fixture(scope="module")
def shared(start_shared):
    return start_shared(SCENE, command_timeout=0)


def ask(client, service, **fields):
    kind = getattr(srv, service.title().replace("_", ""))
    return client.call(kind, f"unisim/{service}", **fields)


def happened(answer, name=None):
    return [(e.kind, e.value) for e in answer.events if name in (None, e.name_a)]


def test_a_car_keeps_the_speed_and_brakes_as_it_is_told(client):
    assert ask(client, "set_speed", name="car", speed=6.0).success
    assert client.step(160).state.v[0] == pytest.approx(6, abs=0.05)
    assert ask(client, "brake", name="car", deceleration=4.0, speed=1.0).success
    assert client.step(10).state.v[0] == pytest.approx(4, abs=0.05)
    assert client.step(30).state.v[0] == pytest.approx(1, abs=0.05)
    warned(client, client.publisher(Twist, "car/cmd_vel"), twist(1), 'car has "driver: lane"')


def test_a_lane_change_is_made_or_refused_with_events(client):
    events = client.listen(EventArray, "unisim/events")
    settle(client)
    before = client.step(40).state.y[0]
    for direction in (srv.ChangeLane.Request.RIGHT, srv.ChangeLane.Request.LEFT):
        assert ask(client, "change_lane", name="car", direction=direction).success
        after = client.step(140).state.y[0]

    def kinds():
        return [e.kind for batch in events for e in batch.events if e.name_a == "car"]

    client.wait_until(lambda: len(kinds()) >= 3)
    assert kinds()[:3] == ["lane_change_refused", "lane_change", "lane_change_done"]
    assert (before, after) == pytest.approx((98, 102), abs=0.3)


def test_rain_an_obstacle_and_a_pit_stop_are_injected(client):
    assert ask(client, "set_rain", intensity=0.75).success
    assert ask(client, "pit_stop", name="bea", seconds=1.5).success
    name = ask(client, "add_obstacle", x=1.0, y=-2.0, radius=0.5).name
    answer = client.step(100)
    assert ("rain", 0.75) in happened(answer)
    assert happened(answer, name) == [("obstacle", 0.5)]
    assert (answer.state.x[-1], answer.state.y[-1]) == (1, -2)
    assert happened(answer, "bea") == [("pit_stop", 1.5), ("pit_exit", 1.5)]


@pytest.mark.parametrize(
    ("service", "fields", "cause"),
    [
        ("change_lane", {"name": "cart", "direction": 1}, "cart"),
        ("change_lane", {"name": "car"}, "direction"),
        ("change_lane", {"name": "ann", "direction": 1}, "ann"),
        ("set_speed", {"name": "car", "speed": math.nan}, "speed"),
        ("brake", {"name": "car"}, "deceleration"),
        ("set_rain", {"intensity": 2.0}, "from 0 to 1"),
        ("add_obstacle", {"x": math.inf, "radius": 1.0}, "x"),
        ("add_obstacle", {}, "radius"),
        ("pit_stop", {"name": "car", "seconds": 1.0}, "not in a race"),
    ],
)
def test_a_wrong_request_is_refused_with_the_cause(shared, service, fields, cause):
    answer = ask(shared, service, **fields)
    assert not answer.success
    assert cause in answer.message


def test_telemetry_agrees_with_the_motion(client):
    client.step(60)
    telemetry = client.listen(FleetTelemetry, "unisim/telemetry")
    before = telemetry.first()
    state = client.step().state
    now = telemetry.first(lambda message: message.step == state.step)
    assert now.id == state.id
    assert now.speed == pytest.approx(np.hypot(state.v, state.lateral))
    assert now.slip_angle == pytest.approx(np.arctan2(state.lateral, state.v))
    gain = np.subtract(now.speed, before.speed) / SCENE["dt"]
    assert now.acceleration == pytest.approx(gain, abs=0.1)
    assert min(now.energy[1:]) > 0
    assert now.time_to_collision[0] == math.inf


def test_the_leaderboard_follows_the_laps_and_its_forecast_the_finish(client):
    boards, events = client.listen(Leaderboard, "unisim/leaderboard"), []
    assert sorted(boards.first().name) == ["ann", "bea", "cat"]
    assert math.isnan(boards[0].best_lap[0])
    while len(finishes := [e for e in events if e.kind == "finish"]) < 3:
        answer = client.step(200)
        events += answer.events
        assert answer.state.step < 3000
    board = boards.first(lambda message: message.step == answer.state.step)
    assert board.name == [event.name_a for event in finishes]
    assert (list(board.position), list(board.laps)) == ([1, 2, 3], [2, 2, 2])
    assert board.finish_time == pytest.approx([event.time for event in finishes])
    assert board.expected_finish_time == pytest.approx(board.finish_time)
    assert (list(board.win_probability), list(board.expected_position)) == ([1, 0, 0], [1, 2, 3])
    laps = [[e.value for e in events if (e.kind, e.a) == ("lap", id)] for id in board.id]
    assert list(zip(board.last_lap, board.best_lap)) == [(own[-1], min(own)) for own in laps]


def test_the_scenery_is_latched_and_comes_again_after_a_reset(client):
    inbox = client.listen(MarkerArray, "unisim/scenery", LATCHED)
    drawn = {m.ns: np.array([(p.x, p.y) for p in m.points]) for m in inbox.first().markers}
    on_road = drawn["edge"][:, 1] > 90
    assert set(drawn["edge"][on_road, 1].round(3)) == {96, 104}
    assert set(drawn["divider"][:, 1].round(3)) == {100}
    assert set(np.hypot(*drawn["edge"][~on_road].T).round()) == {34, 46}
    assert {*map(tuple, drawn["terrain"])} == {(0, 0), (5, 0), (0, 5)}
    reset(client)
    client.wait_until(lambda: len(inbox) > 1)


def test_triggers_plugins_and_services_act_in_the_node_and_replay_without_it(start, tmp_path):
    plugin = tmp_path / "faulty.py"
    plugin.write_text(PLUGIN)
    late = {"name": "late", "x": -7, "command": [0.5, 0]}
    scene = {
        **SCENE,
        "agents": [*SCENE["agents"], {"name": "own", "plugin": f"{plugin}:Faulty", "racer": False}],
        "triggers": [{"when": {"time": 0.25}, "do": {"action": "spawn", "agent": late}}],
    }
    client = start(scene, record=tmp_path / "run")
    poses = client.listen(PoseStamped, "late/pose")
    assert client.step(4).state.v[4] == 1
    answer = client.step(16)
    assert {"trigger", "plugin_failed"} <= {kind for kind, _ in happened(answer)}
    assert poses.first(stamped_at(1.0)).pose.position.x == pytest.approx(-7 + 0.5 * 0.75)
    assert answer.state.v[4] == 0 < min(answer.state.v[:4])
    line = client.simulator.wait_for_log("no such gear")
    assert all(word in line for word in ("[unisim]", "Faulty", "stopping own"))
    for service, fields in {
        "change_lane": {"name": "car", "direction": 1, "force": True},
        "set_speed": {"name": "car", "speed": 3.0},
        "brake": {"name": "car", "deceleration": 1.0},
        "set_rain": {"intensity": 1.0},
        "add_obstacle": {"y": 20.0, "radius": 1.0},
        "pit_stop": {"name": "ann", "seconds": 1.0},
    }.items():
        assert ask(client, service, **fields).success
        final = client.step(5, with_checksum=True).checksum
    assert client.simulator.stop() == 0
    plugin.unlink()
    assert replayed(tmp_path / "run")[-1] == final
    again = start(
        "sample", replay=tmp_path / "run", start_paused=False, real_time_factor=0, replay_hold=True
    )
    again.simulator.wait_for_log("ended at step 50: identical")
    assert "a replay takes inputs only" in ask(again, "set_rain", intensity=0.5).message

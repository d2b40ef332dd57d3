"""A dispatcher in another process gives tasks, and a planner in one carries them out."""

import json
import shlex
import sys
from pathlib import Path

from geometry_msgs.msg import PoseStamped

from test.engine.scenes import room
from test.engine.tasks.scenes import ENDS, robot, station
from test.ros.talking import play, settle
from unisim_ros.cli.main import main
from unisim_ros.msg import EventArray

FOLLOWER = Path(__file__).parents[2] / "examples/path_follower.py"


def test_a_dispatcher_takes_a_robot_from_station_to_station(start):
    tasks = {"stations": ENDS, "jobs": "none", "load_time": 1}
    scenario = {"dt": 0.1, "agents": [robot(5, name="cart", max_speed=4)], "tasks": tasks}
    client = start(scenario, real_time_factor=20)
    goals, events = (
        client.publisher(PoseStamped, "cart/goal_pose"),
        client.listen(EventArray, "unisim/events"),
    )
    settle(client)
    play(client)
    for stop, kind in zip(ENDS, ("task_loaded", "task_done")):
        goal = PoseStamped()
        goal.pose.position.x = float(stop["x"])
        goals.publish(goal)
        message = events.first(lambda said, kind=kind: any(e.kind == kind for e in said.events))
        assert [(e.name_a, e.point.x) for e in message.events if e.kind == kind] == [
            ("cart", stop["x"])
        ]


def test_a_commanded_robot_is_told_each_goal_of_its_task(start):
    mine = {"name": "mine", "x": 5, "takes_tasks": True, "command": [1, 0]}
    client = start({"dt": 0.1, "agents": [mine], "tasks": {"stations": ENDS}})
    client.step()
    goals = client.listen(PoseStamped, "mine/current_goal")  # too late for the first one
    assert goals.first().header.frame_id == "map"
    client.step(15)
    goals.first(lambda goal: goal.pose.position.x == -6)
    assert [goal.pose.position.x for goal in goals] == [6, -6]


def test_a_plain_path_follower_works_among_the_fleet(tmp_path, capsys):
    """It meets the others head-on at a door, so it must stop where its plan ends."""
    stations = [station("a", 3, role="pick"), station("b", -3, role="drop")]
    walls = [room(4), [[0, -4], [0, -0.45]], [[0, 0.45], [0, 4]]]
    agents = [{"name": "mine", "x": -1.5, "coordinated": True}]
    agents += [robot(x, y, driver="fleet") for x, y in ((3, 0), (2, 2), (-2, 2))]
    site = {"dt": 0.1, "walls": walls, "agents": agents, "tasks": {"stations": stations}}
    (tmp_path / "site.json").write_text(json.dumps(site))
    remaps = "--ros-args -r __ns:=/mine -r plan:=fleet_plan"
    planner = f"{shlex.join([sys.executable, str(FOLLOWER)])} {remaps}"
    assert (
        main(["run", str(tmp_path / "site.json"), "--duration=35", "--json", "--planner", planner])
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert (result["collisions"], result["troubles"]) == (0, [])
    assert 1 <= result["tasks"]["commanded"]["mine"] < result["tasks"]["done"]

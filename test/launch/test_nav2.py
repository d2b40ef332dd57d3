import json
from importlib.util import find_spec

import pytest

pytestmark = [
    pytest.mark.ros,
    pytest.mark.skipif(not find_spec("nav2_common"), reason="needs Nav2's nav2_common"),
]
PROGRAMS = {
    "nav2_controller": "controller_server",
    "nav2_planner": "planner_server",
    "nav2_behaviors": "behavior_server",
    "nav2_bt_navigator": "bt_navigator",
    "nav2_lifecycle_manager": "lifecycle_manager",
}


@pytest.fixture
def report(probe):
    return [probe(*program) for program in PROGRAMS.items()][-1]


def test_each_robot_gets_a_stack_with_its_own_body_and_topics(launch, report, tmp_path):
    outline = [[0.5, 0.0], [-0.25, 0.25], [-0.25, -0.25]]
    agents = [{"name": "a", "radius": 1}, {"name": "b", "x": 5, "footprint": outline}]
    scenario = tmp_path / "fleet.json"
    scenario.write_text(json.dumps({"defaults": {"lidar": True}, "agents": agents}))
    launched = launch("nav2.launch.py", scenario=scenario, namespace="lab", stamped_cmd_vel=True)
    for robot, radius, footprint in (("/lab/a", 1.0, []), ("/lab/b", 0.5, outline)):
        controller = report(launched, f"{robot}/controller_server")
        assert controller["topics"]["cmd_vel"] == f"{robot}/cmd_vel"
        assert controller["topics"]["map"] == "/lab/map"
        assert controller["parameters"]["enable_stamped_cmd_vel"] is True
        assert controller["parameters"]["controller_plugins"] == ["FollowPath"]
        for name in ("local_costmap", "global_costmap"):
            costmap = report(launched, f"{robot}/{name}/{name}")
            given = costmap["parameters"]
            assert (given["robot_radius"], json.loads(given["footprint"])) == (radius, footprint)
            assert given["use_sim_time"] is True
            for topic in (given["lidar.scan.topic"], "/tf", "/tf_static"):
                assert costmap["topics"][topic] == robot + topic
        lifecycle = report(launched, f"{robot}/lifecycle_manager_navigation")
        assert lifecycle["parameters"]["node_names"] == list(PROGRAMS.values())[:-1]
    assert launched.stop() == 0


def test_one_stack_starts_by_itself(launch, report):
    launched = launch("nav2_robot.launch.py", wait=False, robot="robot2")
    assert report(launched, "/robot2/bt_navigator")["topics"]["/tf"] == "/robot2/tf"


def test_a_robot_that_nav2_cannot_drive_is_refused(launch, report):
    launched = launch("nav2.launch.py", wait=False, robots="cart_0")
    assert launched.wait() != 0
    assert "has: robot1, robot2" in launched.log


@pytest.mark.skipif(not find_spec("nav2_msgs"), reason="needs Nav2")
def test_nav2_drives_a_robot_to_its_goal(launch, ros2):
    launched = launch("nav2.launch.py", robots="robot1")
    launched.wait_for_log("Managed nodes are active")
    action = ["/robot1/navigate_to_pose", "nav2_msgs/action/NavigateToPose"]
    goal = "{pose: {header: {frame_id: map}, pose: {position: {x: -4.0, y: 0.0}}}}"
    assert "SUCCEEDED" in ros2(launched, "action", "send_goal", *action, goal)

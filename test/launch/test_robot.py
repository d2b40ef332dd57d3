"""robot.launch.py, alone and under Nav2's stock bring-up."""

import subprocess
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from unisim_ros.ros.harness import interrupt

pytestmark = pytest.mark.ros
MAP = Path(__file__).parents[2] / "config/scenarios/maps/warehouse.yaml"
START = {"map": MAP, "x": -9, "y": -1}


def frames_and_topics(client):
    from tf2_msgs.msg import TFMessage

    frames = {link.child_frame_id for link in client.listen(TFMessage, "/tf").first().transforms}
    return frames, dict(client.node.get_topic_names_and_types())


def test_by_default_it_leaves_localisation_to_the_users_stack(launch):
    from geometry_msgs.msg import PoseWithCovarianceStamped
    from nav_msgs.msg import Odometry

    from unisim_ros.ros.client import Client

    launched = launch("robot.launch.py", **START)
    with Client(launched) as client:
        start = client.listen(PoseWithCovarianceStamped, "/initialpose").first().pose.pose.position
        assert (start.x, start.y) == (-9, -1)
        assert client.listen(Odometry, "/odom").first().pose.pose.position.x == 0
        frames, topics = frames_and_topics(client)
        assert "base_footprint" in frames
        assert "odom" not in frames
        assert {"/cmd_vel", "/scan", "/imu", "/joint_states", "/robot_description"} < set(topics)
        assert "/map" not in topics
    assert launched.stop() == 0


def test_true_localisation_publishes_the_map_and_follows_rviz(launch):
    from geometry_msgs.msg import PoseWithCovarianceStamped

    from test.ros.publishers.test_initial_pose import estimate
    from test.ros.talking import LATCHED
    from unisim_ros.ros.client import Client

    launched = launch("robot.launch.py", true_localization=True, **START)
    with Client(launched) as client:
        estimates = client.listen(PoseWithCovarianceStamped, "/amcl_pose", LATCHED)
        estimates.first()
        frames, topics = frames_and_topics(client)
        assert "odom" in frames
        assert "/map" in topics
        publisher = client.publisher(PoseWithCovarianceStamped, "/initialpose")
        publisher.publish(estimate(-9, 1))
        estimates.first(lambda message: message.pose.pose.position.y == 1)


def test_a_parameter_file_overrides_its_defaults(launch, tmp_path):
    from unisim_ros.ros.client import Client

    (file := tmp_path / "own.yaml").write_text("/**: {ros__parameters: {publish_map: true}}")
    with Client(launch("robot.launch.py", params_file=file, **START)) as client:
        frames, topics = frames_and_topics(client)
        assert "odom" not in frames
        assert "/map" in topics


def test_a_missed_goal_fails_and_says_how_near_the_robot_came(launch):
    launched = launch("robot.launch.py", goal="[3, 4]", duration=0.2, wait=False)
    assert launched.wait() == 1
    assert "robot came within 5.000 m of its goal, and its goal_tolerance is" in launched.log


def test_a_scenario_and_a_urdf_at_once_are_refused(launch):
    launched = launch("robot.launch.py", scenario="warehouse", urdf="a.urdf", wait=False)
    assert launched.wait() == 1
    assert "urdf: with scenario:=warehouse" in launched.log


@pytest.mark.skipif(not find_spec("nav2_simple_commander"), reason="needs Nav2")
@pytest.mark.parametrize("scope", [255, 6])
def test_stock_nav2_gets_the_goal_and_reaches_it_again_after_a_reset(launch, scope, tmp_path):
    from test.ros.talking import reset
    from unisim_ros.msg import EventArray
    from unisim_ros.ros.client import Client

    launched = launch("robot.launch.py", goal="[-7, 0]", **START)
    launched.timeout = 300
    stock = ["ros2", "launch", "nav2_bringup", "bringup_launch.py"]
    with ExitStack() as stack:
        bringup = subprocess.Popen(
            [*stock, f"map:={MAP}", "use_sim_time:=true"],
            env=launched.domain.environment(),
            stdout=stack.enter_context(open(tmp_path / "bringup.log", "wb")),
            stderr=subprocess.STDOUT,
        )
        stack.callback(interrupt, bringup, 60)
        client = stack.enter_context(Client(launched))
        events = client.listen(EventArray, "unisim/events")
        for resets in (0, 1):
            arrival = events.first(lambda m: any(e.kind == "goal_reached" for e in m.events))
            assert arrival.resets == resets
            events.clear()
            reset(client, scope)
    assert "has not recovered" not in launched.log


@pytest.mark.skipif(not find_spec("nav2_simple_commander"), reason="needs Nav2")
def test_the_log_says_that_nav2_was_still_driving_at_the_end(tmp_path):
    from unisim_ros import Scenario
    from unisim_ros.ros.closed_loop.planners import OWN_LOCALIZATION, Planners

    robot = {"namespace": "", "urdf": "rover", "x": -9, "y": -1, "goal": [1.5, 0]}
    scenario = Scenario.from_dict({"map": str(MAP), "agents": [robot]})
    stock = ("ros2", "launch", "nav2_bringup", "bringup_launch.py", f"map:={MAP}")
    planners = Planners(((*stock, "use_sim_time:=true"),), OWN_LOCALIZATION)
    result = planners.run(scenario, scenario.steps_in(7), tmp_path, tmp_path / "run")
    assert any(line.startswith("Nav2 was still driving") for line in result.node_said("INFO"))


def test_rviz_shows_the_robots_model(launch, probe):
    report = probe("rviz2", "rviz2")
    rviz = report(launch("robot.launch.py", rviz=True), "/rviz2")
    layout = yaml.safe_load(Path(rviz["arguments"][1]).read_text())
    (model,) = (d for d in layout["Visualization Manager"]["Displays"] if d["Name"] == "Robot")
    assert rviz["topics"][model["Description Topic"]["Value"]] == "/robot_description"


def test_swapped_letters_are_refused(launch):
    launched = launch("robot.launch.py", gaol="[1, 1]", duration=0.2, wait=False)
    assert launched.wait() == 1
    assert "did you mean goal?" in launched.log

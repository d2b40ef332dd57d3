"""Profiles last as long as their process, so each case has one of its own."""

import json
import subprocess
import sys

import pytest

from unisim_ros.ros import fast_dds
from unisim_ros.ros.harness import Domain

# A timing does not show in the graph, but a lifespan does. So one stands in for it when asked.
PROGRAM = """
import json, sys, time, rclpy
from unisim_ros.ros import fast_dds, main, pacing

if "lifespans" in sys.argv:
    fast_dds.Profiles.elements = lambda self, timing: (
        f"<qos><lifespan><duration><sec>{timing.heartbeat_ms}</sec></duration></lifespan></qos>"
    )

def report(world, executor):
    lifespans = {
        topic: [other.qos_profile.lifespan.nanoseconds // 10**9 for other in publishers]
        for topic, _ in world.node.get_topic_names_and_types()
        if (publishers := world.node.get_publishers_info_by_topic(topic))
    }
    known, middleware = fast_dds.profiles(), rclpy.get_rmw_implementation_identifier()
    print(json.dumps([middleware, known and known.accepted, lifespans]))

pacing.run = report
sys.exit(main.main())
"""


def start_node(folder, *words, **variables):
    """The profiles that Fast DDS was given, and each topic's lifespans."""
    (folder / "scene.yaml").write_text("agents: [{name: robot}]")
    arguments = ["-p", "scenario:=scene.yaml", "-r", "__ns:=/lab", "-r", "unisim/state:=renamed"]
    with Domain() as domain:
        inherited = {k: v for k, v in domain.environment().items() if "PROFILES_FILE" not in k}
        done = subprocess.run(
            [sys.executable, "-c", PROGRAM, *words, "--ros-args", *arguments, "-p", "backend:=cpu"],
            env={**inherited, "ROS_LOG_DIR": str(folder), **variables},
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=60,
        )
    assert done.returncode == 0, done.stderr
    middleware, accepted, lifespans = json.loads(done.stdout.splitlines()[-1])
    if "fastrtps" not in middleware:
        pytest.skip(f"the middleware is {middleware}")
    return accepted, lifespans


def test_fast_dds_accepts_every_profile(tmp_path):
    accepted, _ = start_node(tmp_path)
    assert {"unisim", "service", "/clock", "/lab/unisim/collisions"} < set(accepted)
    assert all(accepted.values()), accepted


def test_each_topic_gets_its_timing_under_a_namespace_and_a_remapping(tmp_path):
    _, lifespans = start_node(tmp_path, "lifespans")
    for topic in ("/clock", "/lab/renamed", "/lab/unisim/poses"):
        assert lifespans[topic] == [fast_dds.FLEET.heartbeat_ms]
    assert lifespans["/lab/robot/odom"] == [fast_dds.AGENT.heartbeat_ms]


@pytest.mark.parametrize("named", [True, False])
def test_the_profiles_of_a_user_are_left_alone(tmp_path, named):
    for name in ["own.xml"] if named else fast_dds.USER_FILES:
        (tmp_path / name).write_text(
            '<profiles><data_writer profile_name="own" is_default_profile="true"><qos><lifespan>'
            "<duration><sec>7</sec></duration></lifespan></qos></data_writer></profiles>"
        )
    variables = {"FASTRTPS_DEFAULT_PROFILES_FILE": "own.xml"} if named else {}
    accepted, lifespans = start_node(tmp_path, "lifespans", **variables)
    assert accepted is None
    assert lifespans["/lab/renamed"] == lifespans["/lab/robot/odom"] == [7]


def test_a_users_profile_that_says_nothing_of_publishers_keeps_the_timings(tmp_path):
    (tmp_path / "own.xml").write_text(
        '<profiles><participant profile_name="own" is_default_profile="true"/></profiles>'
    )
    _, lifespans = start_node(tmp_path, "lifespans", FASTRTPS_DEFAULT_PROFILES_FILE="own.xml")
    assert lifespans["/lab/renamed"] == [fast_dds.FLEET.heartbeat_ms]
    assert lifespans["/lab/robot/odom"] == [fast_dds.AGENT.heartbeat_ms]

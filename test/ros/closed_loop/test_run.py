"""`unisim run --planner` and the pytest fixture, with ordinary ROS nodes."""

import json
import shlex
import subprocess
import sys

import pytest
from nav_msgs.msg import Odometry

from testbed.plain_planner import BUILDS, commands
from unisim_ros.recording import Replay
from unisim_ros.ros.client import Client
from unisim_ros.ros.harness import Domain, Simulator
from unisim_ros.ros.testing import Run

pytestmark = pytest.mark.slow
TIMER = commands("a timer on simulated time")[0]
NODE = "import rclpy, os, time; rclpy.init(); n = rclpy.create_node('n'); "


def words(*planners):
    return [word for planner in planners for word in ("--planner", shlex.join(planner))]


@pytest.fixture
def run(unisim):
    return lambda *more, duration=3: unisim("run", "warehouse", "--duration", duration, *more)


def checksum(recording):
    replay = Replay(recording, backend="cpu")
    assert len(list(replay)) > 0
    return replay.sim.checksum()


@pytest.mark.parametrize("build", BUILDS)
def test_every_run_is_the_same(run, build):
    status, ran, errors = run(*words(*commands(build)), "--repeat", 3)
    assert (status, errors, ran["steps"]) == (0, "", 60)
    assert ran["expectations"][0]["message"] == "all 3 runs were the same in every step"
    assert ran["checksum"] != run()[1]["checksum"]


def test_the_moment_of_a_message_during_discovery_does_not_move_the_start(run):
    """Whether DDS has to repeat one can depend on process ids."""
    planner = (
        "from geometry_msgs.msg import Twist, Vector3; from std_srvs.srv import SetBool; "
        "p = n.create_publisher(Twist, '/robot1/cmd_vel', 1); "
        "c = n.create_client(SetBool, '/unisim/pause'); "
        "n.create_timer(0.07, lambda: p.publish(Twist(angular=Vector3(z=time.time() % 1)))); "
        "time.sleep({}); c.call_async(SetBool.Request(data=False)); rclpy.spin(n)"
    )
    planners = ([sys.executable, "-c", NODE + planner.format(late)] for late in (0.61, 0.64))
    (_, first, _), (status, second, _) = (run(*words(each)) for each in planners)
    assert (status, first["checksum"]) == (0, second["checksum"])


def test_the_byte_by_which_dds_orders_its_peers_does_not_follow_the_process_id(run):
    planner = (
        "from geometry_msgs.msg import Twist; t = Twist(); "
        "p = n.create_publisher(Twist, '/robot1/cmd_vel', 1); "
        "t.linear.x = n.get_publishers_info_by_topic(p.topic_name)[0].endpoint_gid[4] / 256; "
        "n.create_timer(0.5, lambda: p.publish(t)); rclpy.spin(n)"
    )
    assert run(*words([sys.executable, "-c", NODE + planner]), "--repeat", 2, duration=1)[0] == 0


def test_a_run_uses_none_of_the_ports_that_all_domains_share(run, tmp_path):
    planner = (
        "import glob; own = {os.path.realpath(f).rpartition('[')[2][:-1] "
        "for f in glob.glob('/proc/self/fd/*')}; rows = map(str.split, open('/proc/net/udp')); "
        "ports = [int(row[1][-4:], 16) for row in rows if row[9] in own]; "
        f"open({str(tmp_path / 'ports')!r}, 'w').write(str(ports)); rclpy.spin(n)"
    )
    run(*words([sys.executable, "-c", NODE + planner]), duration=0.1)
    assert min(json.loads((tmp_path / "ports").read_text())) >= 7400  # where the domains begin


def test_repeat_names_the_step_and_topic_that_differ(run):
    fickle = (
        "from geometry_msgs.msg import Twist; t = Twist(); t.linear.x = os.getpid() / 1e8; "
        "p = n.create_publisher(Twist, '/robot2/cmd_vel', 1); "
        "n.create_timer(2.0, lambda: p.publish(t)); rclpy.spin(n)"
    )
    status, ran, _ = run(*words([sys.executable, "-c", NODE + fickle]), "--repeat", 2)
    assert status == 1
    assert ran["expectations"][0]["message"].endswith(", on /robot2/cmd_vel")
    assert "run 2 differs from the first: they part at step " in ran["expectations"][0]["message"]


def test_a_node_that_crashes_under_a_launcher_fails_the_run(run, tmp_path):
    crash = shlex.join([sys.executable, "-c", NODE + "time.sleep(2); print('oops'); os.abort()"])
    status, ran, _ = run(*words(["sh", "-c", f"{crash}; sleep 999"]), "--record", "run")
    first = ran["expectations"][0]
    assert (status, first["name"], first["passed"]) == (1, "no program crashes", False)
    assert "was killed by signal 6" in first["message"]
    assert "oops" in first["message"]
    assert "oops" in (tmp_path / "run/planner_1.log").read_text()


def test_a_planner_that_never_joins_or_never_commands_fails(run):
    status, ran, errors = run(*words(["sleep", "999"]))
    assert (status, "No other node has appeared" in json.dumps(ran) + errors) == (1, True)
    silent = words([sys.executable, "-c", NODE + "rclpy.spin(n)"])
    status, ran, _ = run(*silent)
    assert (status, "robot1 takes Twist on /robot1/cmd_vel" in json.dumps(ran)) == (1, True)
    assert run(*silent, "--param", "require_command:=false")[0] == 0


def test_a_crash_before_the_node_has_begun_is_a_failure_too(run):
    status, ran, _ = run(*words(["false"]))
    assert (status, ran["expectations"][0]["name"]) == (1, "no program crashes")


def test_a_program_beyond_the_clock_is_run_in_real_time(run):
    status, ran, errors = run(*words(["env", "-u", "LD_PRELOAD", *TIMER]), duration=1)
    assert (status, ran["steps"]) == (0, 20)
    assert "paced in real time, and will not repeat" in errors


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--planner", "no_such_program"], "cannot start no_such_program"),
        (["--planner", "true", "--param", "publish_mapp:=false"], "did you mean publish_map"),
        (["--planner", "true", "--param", "duration:=1"], "set by the run itself"),
        (["--planner", "true", "--param", "lockstep:=nobody"], "no such agent"),
        (["--repeat", 2], "--repeat needs --planner"),
    ],
)
def test_bad_input_is_named(run, more, cause):
    status, _, errors = run(*more)
    assert (status, cause in errors) == (2, True), errors


def test_parameters_reach_the_node_with_their_types(run):
    given = ["stamped_cmd_vel:=true", "command_timeout:=0.5", "wait_for:=timer"]
    status, _, errors = run(*words(TIMER), *(word for each in given for word in ("--param", each)))
    assert (status, "stamped_cmd_vel:=false" in errors) == (1, True)


def test_a_run_can_be_watched_from_outside():
    with Domain() as domain:
        command = [sys.executable, "-m", "unisim_ros.cli", "run", "warehouse", "--duration", "999"]
        # The shell drops the ROS arguments that are added for a bare node.
        line = shlex.join([*command, *words(TIMER), "--watch", str(domain.id)])
        with (
            Simulator(command=["sh", "-c", f"exec {line}"], domain=domain, wait=False) as watched,
            Client(watched, "rviz") as client,
        ):
            client.listen(Odometry, "robot1/odom").first(lambda m: m.twist.twist.linear.x > 0)


def test_the_fixture_plays_as_the_command_does(run, tmp_path):
    played = Run("warehouse", tmp_path, duration=3)
    try:
        process = played.start(*TIMER)
        played.play()
        assert played.finish().passed
    finally:
        played.close()
    assert isinstance(process, subprocess.Popen)
    assert checksum(played.recording) == run(*words(TIMER))[1]["checksum"]


def test_a_test_that_steps_lets_its_programs_run_in_real_time(tmp_path):
    stepped = Run("warehouse", tmp_path, duration=999)
    try:
        stepped.start(*commands("a scan callback")[0])
        stepped.client.wait_until(lambda: stepped.step().state.v[0] > 0, "a command")
    finally:
        stepped.close()

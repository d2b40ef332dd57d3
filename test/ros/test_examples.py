"""The example programs, each in a process of its own."""

import math
import re
import subprocess
import sys

import pytest
from geometry_msgs.msg import Twist

from test.datasets.maps import map_file
from test.ros.talking import ROOT

EXAMPLES = ROOT / "examples"


def finish(client, planner):
    assert planner.communicate(timeout=60)[0].endswith("robot1 has arrived\n")
    return client.step(0).state


def test_the_planner_gets_round_an_obstacle_to_its_goal(start, run_beside):
    agents = [{"name": "robot1", "command_latency": 0.3}, {"x": 1.5}]
    client = start({"agents": agents}, namespace="site")
    commands = client.listen(Twist, "robot1/cmd_vel")
    planner = run_beside(client, EXAMPLES / "planner.py", "site/robot1", 3, 0)
    # A step for each command, so that a busy machine adds nothing to the planner's latency.
    while client.wait_until(lambda: commands or planner.poll() is not None) is commands:
        commands.clear()
        assert client.step().state.step < 1000
    state = finish(client, planner)
    assert math.hypot(state.x[0] - 3, state.y[0]) < 0.25
    assert state.collision_count == 0


def test_one_node_drives_a_fleet_by_its_suggestions_and_asks_who_collides_first(start, run_beside):
    agents = [
        {"name": "a", "goal": [4, 0]},
        {"name": "b", "x": 4, "theta": math.pi, "goal": [0, 0]},
    ]
    client = start({"defaults": {"yields": True, "command_latency": 0.3}, "agents": agents})
    commands = [client.listen(Twist, f"{name}/cmd_vel") for name in "ab"]
    driver = run_beside(client, EXAMPLES / "follow_suggestions.py")
    assert driver.stdout.readline() == "Without steering, a would meet b in 1.75 s\n"
    for _ in range(200):
        client.wait_until(lambda: all(commands))
        for heard in commands:
            heard.clear()
        state = client.step().state
    assert list(state.x) == pytest.approx([4, 0], abs=0.3)
    assert state.collision_count == 0


@pytest.mark.parametrize("name", ["own_arena", "tb3_sandbox"])
def test_the_reactive_planner_drives_through_a_map(start, run_beside, name):
    agent = {
        "name": "robot1",
        "x": -2,
        "radius": 0.2,
        "lidar": {"x": 0.1, "theta": 2, "noise": 0.005},
        "odometry": {"linear_drift": 0.05, "angular_drift": 0.05},
    }
    client = start(
        {"map": map_file(name), "agents": [agent]},
        start_paused=False,
        real_time_factor=0,
        lockstep="robot1",
        stamped_cmd_vel=True,
    )
    # Three pillars stand on the straight line to the goal.
    arguments = ["robot1", 1.9, 0, "--radius", 0.2, "--stamped"]
    state = finish(client, run_beside(client, EXAMPLES / "reactive_planner.py", *arguments))
    assert math.hypot(state.x[0] - 1.9, state.y[0]) < 0.2
    assert state.collision_count == 0


def test_the_demo_predicts_a_contact_makes_it_and_then_goes_round():
    demo = subprocess.run([sys.executable, EXAMPLES / "demo.py"], capture_output=True, text=True)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    predicted = re.search(r"robot1 meets (\w+) after ([\d.]+) s", demo.stdout)
    happened = re.search(r"robot1 met (\w+) at ([\d.]+) s", demo.stdout)
    assert predicted[1] == happened[1]
    assert float(predicted[2]) == pytest.approx(float(happened[2]), abs=0.2)
    assert "Arrived" in demo.stdout

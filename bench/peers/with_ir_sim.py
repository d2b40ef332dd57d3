"""The job in ir-sim: differential drives, with its ORCA where they avoid each other."""

from __future__ import annotations

import json
import math
import tempfile

import irsim
from protocol import Fleet, Job, serve


def build(job: Job) -> Fleet:
    count, speed, avoidance = len(job["poses"]), job["speed"], job["avoidance"]
    robots = {
        "number": count,
        "distribution": {"name": "manual"},
        "kinematics": {"name": "diff"},
        "shape": {"name": "circle", "radius": job["radius"]},
        "state": job["poses"],
        "goal": [[*goal, 0] for goal in job["goals"]],
        "vel_min": [-speed, -3],
        "vel_max": [speed, 3],
    }
    if job["work"] == "avoiding":
        robots["group_behavior"] = {
            "name": "orca",
            "neighborDist": avoidance["range"],
            "maxNeighbors": avoidance["max_neighbors"],
            "timeHorizon": avoidance["horizon"],
        }
    if job["work"] == "lidar":
        lidar = {"number": job["beams"], "range_max": job["range"], "angle_range": math.tau}
        robots["sensors"] = [{"name": "lidar2d", **lidar}]
    # With "unobstructed" it still finds contacts, and as in unisim_ros they stop nobody.
    world = {"step_time": job["dt"], "collision_mode": "unobstructed"}
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        print(json.dumps({"world": world, "robot": [robots]}), file=file, flush=True)
        env = irsim.make(file.name, headless=True, disable_all_plot=True, log_level="CRITICAL")
    commands = None if job["work"] == "avoiding" else [[speed, 0.0]] * count
    ids = [robot.id for robot in env.robot_list]
    return (
        lambda: env.step(commands, ids) if commands else env.step(),
        lambda: [robot.state[:2, 0].tolist() for robot in env.robot_list],
    )


if __name__ == "__main__":
    serve(build)

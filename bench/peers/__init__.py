"""The same fleets in ir-sim, JuPedSim and PyBulletFleet, each in an environment of its own.

Each peer is a program in this folder that answers as `protocol.py` says. It and unisim_ros take
turns, from the same poses and goals. Nothing is drawn, logged or stored, and building is not timed.
"""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from bench.peers.protocol import ANSWER
from bench.report import table
from testbed import scenes
from tools.environment import apart
from tools.peers import PROVIDED
from unisim_ros import Scenario, Simulation

DT, STEPS, ROUNDS = 0.1, 10, 5
RADIUS, SPEED, BEAMS, RANGE = 0.25, 1.0, 360, 10.0
AVOIDANCE = {"method": "orca", "range": 3, "max_neighbors": 10, "horizon": 2}
TITLES = {
    "straight": "driving straight on, with contacts",
    "lidar": f"the same, each with a {BEAMS}-beam lidar",
    "avoiding": "driving to goals round each other",
}
CASES = (
    *(("straight", count, peer) for count in (100, 1000) for peer in ("ir-sim", "pybullet-fleet")),
    ("lidar", 20, "ir-sim"),
    *(("avoiding", count, peer) for count in (100, 1000) for peer in ("ir-sim", "jupedsim")),
)


def own_side(work: str, count: int) -> tuple[Simulation, Callable[[], object]]:
    """Like the peers, it is stepped singly, and gets commands where ir-sim does."""
    scene = scenes.random_crowd(count)
    scene["crowds"][0] |= {"radius": RADIUS, "max_speed": SPEED, "facing": "goal"}
    if work != "avoiding":
        scene["crowds"][0]["driver"] = "command"
    if work == "lidar":
        scene["crowds"][0]["lidar"] = {"beams": BEAMS, "range": RANGE, "rate": 1 / DT}
    sim = Simulation(Scenario.from_dict({"dt": DT, "avoidance": AVOIDANCE, **scene}), "cpu", 1)
    commands = np.tile([SPEED, 0.0], (count, 1))

    def step() -> object:
        if work != "avoiding":
            sim.command(commands)
        return sim.step().collisions, sim.state, sim.scan() if work == "lidar" else None

    return sim, step


def job(work: str, sim: Simulation) -> dict[str, Any]:
    state = sim.state
    goals = state.goal_x, state.goal_y
    if work != "avoiding":  # for a peer that takes goals and no commands
        goals = state.x + 100 * np.cos(state.theta), state.y + 100 * np.sin(state.theta)
    return {
        **{"work": work, "dt": DT, "steps": STEPS, "radius": RADIUS, "speed": SPEED},
        **{"beams": BEAMS, "range": RANGE, "avoidance": AVOIDANCE},
        "poses": np.column_stack((state.x, state.y, state.theta)).tolist(),
        "goals": np.column_stack(goals).tolist(),
    }


def compare(work: str, count: int, peer: str) -> list[object]:
    sim, step = own_side(work, count)
    given, theirs, ours = job(work, sim), [], []
    python = Path(os.environ[PROVIDED], peer, "bin", "python")
    program = Path(__file__).with_name(f"with_{peer.replace('-', '_')}.py")
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([python, program], env=apart(), **pipes) as process:
        assert process.stdin and process.stdout
        print(json.dumps(given), file=process.stdin)
        for _ in range(ROUNDS):
            print(file=process.stdin, flush=True)
            if not (line := next((s for s in process.stdout if s.startswith(ANSWER)), "")):
                raise SystemExit(f"{peer} has failed")
            answer = json.loads(line.removeprefix(ANSWER))
            theirs.append(answer["seconds"])
            began = time.process_time()
            for _ in range(STEPS):
                step()
            ours.append(time.process_time() - began)
    starts = np.array(given["poses"])[:, :2]
    ends = np.array(answer["positions"]), np.column_stack((sim.state.x, sim.state.y))
    if work != "avoiding" and not np.allclose(*ends, rtol=0, atol=0.2):
        raise SystemExit(f"{peer} and the simulator did not drive the same way")
    peer_ms, own_ms = (1e3 * median(seconds) / STEPS for seconds in (theirs, ours))
    moved = [float(np.linalg.norm(end - starts, axis=1).mean()) for end in ends]
    return [TITLES[work], count, peer, peer_ms, own_ms, peer_ms / own_ms, *moved]


def run() -> None:
    if PROVIDED not in os.environ:
        raise SystemExit("the peers' environments are missing; use ./dev bench peers")
    table(
        "A step beside other simulators, ms of CPU time",
        ["work", "agents", "peer", "its step", "ours", "ratio", "its agents got, m", "ours got, m"],
        [compare(*case) for case in CASES],
    )

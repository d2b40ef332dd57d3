"""Runs the node under command floods, queries, spawns, resets and clients that die.

Exits with 1 if a check fails. It needs an otherwise idle machine, and memory settles only after
some five minutes.
"""

from __future__ import annotations

import argparse
import json
import math
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from simulation_interfaces import srv
from std_srvs.srv import SetBool

from bench.dying_client import Hoarder
from bench.node import processor_time
from bench.report import table
from bench.soak_topics import Check, TopicWitness
from unisim_ros.engine.inputs import Input, Teleport
from unisim_ros.msg import Agent, CollisionArray, FleetCommand, Plan
from unisim_ros.recording import Replay
from unisim_ros.ros.client import Client
from unisim_ros.ros.harness import Simulator, SimulatorError
from unisim_ros.ros.runtime.loop import fastest_executor
from unisim_ros.srv import FirstCollision

ROBOTS, HAULERS = 4, 4
COMMANDED = 44  # the first ids, among them those of the haulers, which heed no command
ROBOT_NAMES, GUESTS = [f"robot{k}" for k in range(ROBOTS)], [f"guest{k}" for k in range(8)]
ROVER = {
    "urdf": "rover",
    "max_speed": 1,
    "lidar": [{"frame": "base_scan"}, {"name": "scan_rear", "x": -0.1, "theta": 3.14, "rate": 5}],
}
KEPT_OUT = (13.5, -1), (14.5, 0)  # two corners


def box(low: tuple[float, float], high: tuple[float, float]) -> list[list[float]]:
    return [[*low], [high[0], low[1]], [*high], [low[0], high[1]]]


# A room for the crowds, and beside it a hall in which a fleet works, with a door in its partition.
SCENE = {
    "walls": [
        [*box((-9, -9), (9, 9)), [-9, -9]],
        [*box((10, -4), (18, 4)), [10, -4]],
        [[14, 0], [14, 1]],
        [[14, 2.5], [14, 4]],
    ],
    "doors": [{"name": "gate", "points": [[14, 1], [14, 2.5]]}],
    "zones": [
        {"kind": "keep_out", "points": box(*KEPT_OUT)},
        {"kind": "one_way", "points": box((13, -4), (15, -2.8)), "direction": 0},
        {"kind": "slow", "points": box((16.5, -4), (18, -2)), "max_speed": 0.4},
    ],
    "tasks": {
        "load_time": 0.5,
        "stations": [
            {"name": "shelf", "x": 12, "y": 0.5, "role": "pick", "capacity": 2},
            {"name": "dock", "x": 16, "y": 0.5, "role": "drop", "capacity": 2},
        ],
    },
    "agents": [
        *({"name": name, "x": 2 * k, **ROVER} for k, name in enumerate(ROBOT_NAMES)),
        *({"name": f"hauler{k}", "x": 11, "y": k - 1.5, "driver": "fleet"} for k in range(HAULERS)),
    ],
    "crowds": [
        {"count": COMMANDED - ROBOTS - HAULERS, "area": [16, 16], "driver": "command"},
        {"count": 20, "area": [16, 16]},
    ],
}
FLOOD = 200  # messages in one burst
CLIENT_LIFE = 27.0  # s; DDS gives up on a silent participant after 20
MAX_GROWTH = 4.0  # MB, from the middle third of the run to the last
MAX_DELAY = 0.25  # s by which a step may begin late
MIN_FACTOR = 0.99
PAUSED_REPEATS = 20  # of the state, before and after the run


class Witness:
    """The subscriber that keeps reading."""

    def __init__(self, client: Client) -> None:
        self.collisions: list[tuple[int, int, float]] = []
        self.time = self.longest_delay = 0.0
        self.ticks = self.steps_back = self.reports = 0
        latched = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        subscribe = client.node.create_subscription
        subscribe(CollisionArray, "unisim/collisions", self._on_collisions, latched)
        subscribe(Clock, "/clock", self._on_clock, 1000)
        subscribe(DiagnosticArray, "/diagnostics", self._on_report, 100)
        client.wait_until(lambda: self.ticks and self.reports, "the clock and diagnostics")

    def _on_collisions(self, batch: CollisionArray) -> None:
        self.collisions += [(hit.a, hit.b, hit.time) for hit in batch.collisions]

    def _on_clock(self, message: Clock) -> None:
        before, self.time = self.time, message.clock.sec + message.clock.nanosec / 1e9
        self.steps_back += self.time < before
        self.ticks += 1

    def _on_report(self, report: DiagnosticArray) -> None:
        values = {pair.key: pair.value for pair in report.status[0].values}
        self.longest_delay = max(self.longest_delay, float(values["longest_delay_ms"]) / 1e3)
        self.reports += 1


class Troubles:
    """What is done to the node. `done` counts it."""

    def __init__(self, client: Client) -> None:
        self.done: Counter[str] = Counter()
        self._client, self._chance = client, random.Random(0)
        self._fleet = client.publisher(FleetCommand, "unisim/commands", FLOOD)
        self._twists = [client.publisher(Twist, f"robot{k}/cmd_vel") for k in range(ROBOTS)]
        self._estimates = [
            client.publisher(PoseWithCovarianceStamped, f"{name}/initialpose")
            for name in ROBOT_NAMES
        ]
        self.placed: list[tuple[int, float, float]] = []
        self._endings = cycle(["killed", "frozen", "deaf"])
        self._dying: list[tuple[float, str, subprocess.Popen[str]]] = []

    def _velocity(self) -> float:
        """Mostly sound; now and then beyond the limits, or no number."""
        if self._chance.random() < 0.01:
            return self._chance.choice([math.nan, math.inf, 1e300])
        return self._chance.uniform(-0.5, 1.0)

    def flood(self) -> None:
        for _ in range(FLOOD // 2):
            ids = self._chance.sample(range(-1, COMMANDED), 5)  # there is no agent -1
            v, omega = ([self._velocity() for _ in ids] for _ in range(2))
            self._fleet.publish(FleetCommand(id=ids, v=v, omega=omega))
            twist = Twist(linear=Vector3(x=v[0]), angular=Vector3(z=omega[0]))
            self._chance.choice(self._twists).publish(twist)
        self.done["commands"] += FLOOD

    def query(self) -> None:
        v = self._velocity()
        fields: dict[str, Any] = {"plans": [Plan(id=0, v=[v], omega=[0.1])], "only": [0]}
        if self._chance.random() < 0.3:
            fields["agents"] = [Agent(id=k, x=float(k), radius=0.2) for k in range(50)]
        answer = self._client.call(FirstCollision, "unisim/first_collision", steps=100, **fields)
        self._expect("queries", answer.success == (abs(v) <= 1), answer)

    def spawn_or_delete(self) -> None:
        name = self._chance.choice(GUESTS)
        answer = self._client.call(srv.DeleteEntity, "unisim/delete_entity", entity=name)
        if answer.result.result == 1:
            self.done["deletions"] += 1
            return
        hauler = {"x": 17, "y": self._chance.uniform(-3, 3), "driver": "fleet"}
        roaming = {**ROVER, "command": [0.7, 0.3]}
        agent = self._chance.choice([roaming, roaming, {**ROVER, **hauler}, hauler])
        resource: dict[str, Any] = {"resource_string": json.dumps(agent)}
        if hasattr(request := srv.SpawnEntity.Request(), "entity_resource"):
            resource = {"entity_resource": type(request.entity_resource)(**resource)}
        answer = self._client.call(srv.SpawnEntity, "unisim/spawn_entity", name=name, **resource)
        self._expect("spawns", answer.result.result == 1, answer)

    def reset(self) -> None:
        scope = self._chance.choice([2, 4, 6])  # those that leave the time alone
        answer = self._client.call(srv.ResetSimulation, "unisim/reset_simulation", scope=scope)
        self._expect("resets", answer.result.result == 1, answer)

    def place(self) -> None:
        """As RViz's pose estimate does; now and then in another frame, which must not count."""
        robot, estimate = self._chance.randrange(ROBOTS), PoseWithCovarianceStamped()
        at = estimate.pose.pose.position
        at.x, at.y = self._chance.uniform(-8, 8), self._chance.uniform(-8, 8)
        estimate.header.frame_id = self._chance.choice(["map"] * 4 + ["odom"])
        self._estimates[robot].publish(estimate)
        if estimate.header.frame_id == "map":
            self.placed.append((robot, at.x, at.y))

    def swing_door(self) -> None:
        opening = self.done["door calls"] % 2 == 0
        answer = self._client.call(SetBool, "unisim/doors/gate/set_open", data=opening)
        self._expect("door calls", answer.success, answer)

    def visit(self) -> None:
        while self._dying and self._dying[0][0] < time.monotonic():
            self._bury()
        ending = next(self._endings)
        process = subprocess.Popen(
            [sys.executable, "-m", "bench.dying_client", ending],
            env=self._client.simulator.domain.environment(),
            cwd=Path(__file__).parents[1],
            stdout=subprocess.PIPE,
            text=True,
        )
        self._dying.append((time.monotonic() + CLIENT_LIFE, ending, process))

    def _bury(self) -> None:
        _, ending, process = self._dying.pop(0)
        process.send_signal(signal.SIGINT if ending == "deaf" else signal.SIGKILL)
        if left_behind := process.communicate()[0]:  # it prints once it has come to its ending
            self.done[f"{ending} clients"] += 1
        for path in left_behind.split():
            Path(path).unlink(missing_ok=True)

    def _expect(self, what: str, right: bool, answer: object) -> None:
        if not right:
            raise SimulatorError(f"a wrong answer among the {what}: {answer}")
        self.done[what] += 1

    def close(self) -> None:
        while self._dying:
            self._bury()


def megabytes(pid: int) -> float:
    """Resident memory, without the pages of files that the system can take back."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(s.split()[1]) for s in lines if s.startswith(("RssAnon", "RssShmem"))) / 1e3


def repeat(client: Client, duration: float, periods: dict[Callable[[], None], float]) -> None:
    """Calls each function at its period for `duration` seconds, and serves ROS in between."""
    began = time.monotonic()
    due = dict.fromkeys(periods, began)
    while (now := time.monotonic()) < began + duration:
        action = min(due, key=due.__getitem__)
        if now < due[action]:
            client.executor.spin_once(timeout_sec=due[action] - now)
        else:
            due[action] = now + periods[action]
            action()


def memory_check(samples: list[float]) -> Check:
    first, middle, last = (float(np.median(third)) for third in np.array_split(samples, 3))
    seen = f"{first:.1f}, {middle:.1f} and {last:.1f} MB in the three thirds of the run"
    return "memory stays flat", last - middle <= MAX_GROWTH, seen


def replay_checks(
    bag: Path, final: Any, witness: Witness, topics: TopicWitness, troubles: Troubles
) -> list[Check]:
    """`final` is the node's last answer to unisim/step."""
    replay = Replay(bag, backend="cpu", threads=1)
    sim, heard, happened, placed, trespasses = replay.sim, witness.collisions, [], [], 0

    def applied(change: Input) -> None:
        if isinstance(change, Teleport):
            placed.append((change.id, change.x, change.y))

    sim.input_listeners.append(applied)
    for result in replay:
        happened += result.collisions[["a", "b", "time"]].tolist()
        topics.replayed(sim, result)
        points = np.column_stack((sim.state.x, sim.state.y))
        trespasses += bool(((KEPT_OUT[0] < points) & (points < KEPT_OUT[1])).all(axis=1).any())
    whole = (replay.steps, replay.checksum) == (final.state.step, final.checksum)
    faults = [str(fault) for fault in (replay.difference, *replay.remarks) if fault]
    return [
        (
            "the recording replays exactly",
            bool(replay.identical) and whole and not faults,
            "; ".join([f"{replay.steps:,} of {final.state.step:,} steps", *faults]),
        ),
        (
            "a reader gets every collision",
            heard == happened != [],
            f"{len(heard):,} heard, and {len(happened):,} in the replay",
        ),
        (
            "each initialpose in the frame map places its robot",
            sorted(placed) == sorted(troubles.placed) != [],
            f"{len(troubles.placed):,} sent, and {len(placed):,} in the replay",
        ),
        ("the fleet keeps out of its zone", not trespasses, f"in it at {trespasses:,} steps"),
        *topics.checks(sim, repeats=troubles.done["resets"] + PAUSED_REPEATS),
    ]


def soak(duration: float, bag: Path) -> list[Check]:
    options: dict[str, Any] = {"record": bag, "start_paused": True, "follow_initialpose": True}
    with (
        Simulator(SCENE, backend="cpu", threads=1, **options) as simulator,
        Client(simulator, executor=fastest_executor) as client,
        closing(Troubles(client)) as troubles,
        closing(Hoarder(simulator)) as hoarder,
    ):
        witness, pid, memory = Witness(client), simulator.process.pid, []
        topics = TopicWitness(client, ROBOT_NAMES, GUESTS)

        def report() -> None:
            minutes = (time.monotonic() - began) / 60
            print(
                f"{minutes:4.1f} min: {megabytes(pid):.1f} MB, {len(witness.collisions):,} "
                f"collisions, longest delay {1e3 * witness.longest_delay:.0f} ms",
                flush=True,
            )

        client.call(SetBool, "unisim/pause", data=False)
        topics.playing()
        began, busy = time.monotonic(), processor_time(pid)
        periods: dict[Callable[[], None], float] = {
            troubles.flood: 0.7,
            troubles.query: 0.5,
            troubles.spawn_or_delete: 0.4,
            troubles.place: 1.1,
            troubles.swing_door: 3.0,
            troubles.reset: 13.0,
            troubles.visit: 10.0,
            lambda: memory.append(megabytes(pid)): min(1.0, duration / 30),
            report: 60.0,
        }
        repeat(client, duration, periods)
        client.call(SetBool, "unisim/pause", data=True)
        topics.paused()
        elapsed, busy = time.monotonic() - began, processor_time(pid) - busy
        repeat(client, 4.0, {lambda: None: 1.0})  # DDS repeats a lost message within 3 s
        final = client.step(0, with_checksum=True)
        status, hoarded = simulator.stop(), hoarder.count()
    print(", ".join(f"{count:,} {what}" for what, count in troubles.done.items()))
    print(f"The node took {busy / elapsed:.2f} of a core. Replaying its recording.", flush=True)
    factor, delay = witness.time / elapsed, witness.longest_delay
    killed, frozen, deaf = (troubles.done[f"{end} clients"] for end in ("killed", "frozen", "deaf"))
    errors = [
        line for line in simulator.log.splitlines() if "[ERROR]" in line or "Traceback" in line
    ]
    return [
        memory_check(memory),
        (
            "the clock never runs backward",
            not witness.steps_back,
            f"{witness.steps_back} of {witness.ticks:,} messages went back",
        ),
        (
            f"no step is {MAX_DELAY:g} s late",
            min(killed, frozen, deaf) > 0 and delay <= MAX_DELAY,
            f"longest delay {1e3 * delay:.0f} ms; {killed} clients were killed, {frozen} froze and "
            f"{deaf} stopped reading; one that never read accepted {hoarded:,} states",
        ),
        ("it keeps the pace", factor >= MIN_FACTOR, f"real-time factor {factor:.3f}"),
        *replay_checks(bag, final, witness, topics, troubles),
        (
            "the node ends cleanly",
            not (status or errors),
            "; ".join([f"status {status}", *errors[:3]]),
        ),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30.0, help="30 unless given")
    minutes = parser.parse_args().minutes
    if not 0.5 <= minutes < math.inf:
        parser.error(f"--minutes must be 0.5 or more, got {minutes:g}")
    try:
        with tempfile.TemporaryDirectory(prefix="unisim_soak_") as folder:
            checks = soak(60 * minutes, Path(folder, "bag"))
    except SimulatorError as error:
        print(f"soak: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    rows = [[claim, "yes" if holds else "NO", seen] for claim, holds, seen in checks]
    table(f"A soak of {minutes:g} minutes", ["check", "holds", "seen"], rows)
    return 0 if all(holds for _, holds, _ in checks) else 1


if __name__ == "__main__":
    sys.exit(main())

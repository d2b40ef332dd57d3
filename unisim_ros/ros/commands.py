"""Commands, desired velocities and goals: checked, batched, and applied between steps."""

from __future__ import annotations

import math
import time
from functools import partial

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from numpy.typing import NDArray

from unisim_ros.engine import Simulation
from unisim_ros.engine.inputs import Command, Desire, Goal
from unisim_ros.msg import FleetCommand
from unisim_ros.ros.endpoints import Inlet, PerAgent, fleet_depth, reliable
from unisim_ros.ros.lockstep import Lockstep
from unisim_ros.ros.world import Member, Part, World
from unisim_ros.wire import cdr
from unisim_ros.wire.messages import MAP_FRAME, Floats

Ids = NDArray[np.int64]
# A suggestion that is fed back may exceed a limit by rounding, which is not worth a warning.
SLACK = 1.0 + 1e-6


def unpack(sim: Simulation, message: FleetCommand) -> tuple[Ids, Floats, Floats, list[str]]:
    """The usable entries of a FleetCommand as ids, v and omega, and what is wrong with the rest."""
    ids = np.asarray(message.id, np.int64)
    lengths = {name: len(getattr(message, name)) for name in ("id", "v", "omega")}
    lengths |= {name: n for name in ("lateral", "vertical") if (n := len(getattr(message, name)))}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        first = f" (the first is for {_label(sim, int(ids[0]))})" if len(ids) else ""
        return ids[:0], np.empty(0), np.empty(0), [f"the arrays differ in length: {sizes}{first}"]
    numbers = np.array([getattr(message, name) for name in lengths if name != "id"], np.float64)
    known, finite = sim.agents.contains(ids), np.isfinite(numbers).all(axis=0)
    good = known & finite
    if good.all():
        return ids, numbers[0], numbers[1], []
    faults = []
    if not known.all():
        faults.append(f"there is no agent with id {_some(ids[~known].tolist())}")
    if (spoilt := ids[known & ~finite]).size:
        names = [sim.agents.name_of(agent) for agent in spoilt[:4].tolist()]
        faults.append(f"the velocity for {_some(names)} is NaN or infinite")
    return ids[good], numbers[0, good], numbers[1, good], faults


def _label(sim: Simulation, agent: int) -> str:
    return sim.agents.name_of(agent) if sim.agents.contains([agent])[0] else f"id {agent}"


def _some(items: list[int] | list[str]) -> str:
    return ", ".join(map(str, items[:3])) + (" and others" if len(items) > 3 else "")


def report_clamping(world: World, ids: Ids, v: Floats, omega: Floats) -> None:
    agents = world.sim.agents
    rows = agents.index_of(ids)
    max_speed, max_ang_vel = agents.max_speed[rows], agents.max_ang_vel[rows]
    beyond = np.flatnonzero((abs(v) > max_speed * SLACK) | (abs(omega) > max_ang_vel * SLACK))
    for k in beyond[:3]:
        name = agents.name_of(int(ids[k]))
        world.warn(
            "clamped",
            name,
            f"Clamped the command for {name}: v {v[k]:g} and omega {omega[k]:g} were asked, and "
            f"its limits are max_speed {max_speed[k]:g} and max_ang_vel {max_ang_vel[k]:g}.",
        )


class _Velocities:
    """One kind of velocity input, from the agents' own topics and from the fleet topic."""

    def __init__(
        self,
        world: World,
        kind: type[Command] | type[Desire],
        agent_topic: str,
        fleet_topic: str,
        lockstep: Lockstep | None = None,
    ) -> None:
        self._world, self._kind, self._lockstep = world, kind, lockstep
        self._agent_topic, self._fleet_topic = agent_topic, fleet_topic
        self._stamped = world.settings.stamped_cmd_vel
        self._pending: dict[int, tuple[float, float]] = {}
        self.inlets = PerAgent(self._subscribe)
        qos = reliable(max(10, fleet_depth(world)))
        self._fleet = Inlet(world, FleetCommand, fleet_topic, self._on_fleet, qos)

    def _subscribe(self, member: Member) -> Inlet:
        return Inlet(
            self._world,
            TwistStamped if self._stamped else Twist,
            f"{member.prefix}/{self._agent_topic}",
            partial(self._on_twist, member.prefix),
            reliable(10),  # best effort drops commands when hundreds arrive at once
            raw=True,
        )

    def _on_twist(self, prefix: str, data: bytes) -> None:
        self._world.commands_received += self._kind is Command
        member = self.inlets.by_prefix[prefix][0]
        try:
            stamp, twist = cdr.read_twist(data, self._stamped)
            if not all(map(math.isfinite, twist)):
                raise ValueError("it holds NaN or infinity")
        except ValueError as error:
            text = f"Dropped a {self._agent_topic} for {member.name}: {error}."
            self._world.warn("twist", (member.name, self._agent_topic), text)
            return
        self_driving = self._kind is Command and member.spec.driver == "suggestion"
        if self_driving and math.isfinite(self._world.sim.state.goal_x[member.row]):
            self._world.warn(
                "self-driving",
                member.name,
                f"{member.name} drives itself to its goal, so its cmd_vel has no effect. "
                'Publish on desired_vel, or give it "driver: command".',
            )
        if self._lockstep and member.id in self._lockstep.awaited:
            self._lockstep.answer_by_stamp(member.id, stamp, twist[0], twist[5])
        else:
            self._pending[member.id] = (twist[0], twist[5])

    def _on_fleet(self, message: FleetCommand) -> None:
        self._world.commands_received += self._kind is Command
        ids, v, omega, faults = unpack(self._world.sim, message)
        for fault in faults:
            self._world.warn("fleet", fault, f"Dropped from {self._fleet_topic}: {fault}.")
        if self._lockstep:
            free = self._lockstep.answer_by_step(ids, message.step, v, omega)
            ids, v, omega = ids[free], v[free], omega[free]
        self.flush()
        self.apply(ids, v, omega)

    def flush(self) -> None:
        if self._pending:
            pending, self._pending = self._pending, {}
            v, omega = np.array(list(pending.values())).T
            self.apply(np.array(list(pending), np.int64), v, omega)

    def apply(self, ids: Ids, v: Floats, omega: Floats) -> None:
        if not len(ids):
            return
        if self._kind is Command:
            report_clamping(self._world, ids, v, omega)
        self._world.apply(self._kind(ids, v, omega))


class Commands(Part):
    def __init__(self, world: World) -> None:
        self._world = world
        self.lockstep = Lockstep(world) if world.settings.lockstep.strip() else None
        self._commands = _Velocities(world, Command, "cmd_vel", "unisim/commands", self.lockstep)
        self._desires = _Velocities(world, Desire, "desired_vel", "unisim/desired_velocities")
        self._goals = PerAgent(self._subscribe_to_goal)
        self._next_type_check = 0.0

    def agents_changed(self) -> None:
        for inlets in (self._commands.inlets, self._desires.inlets, self._goals):
            inlets.follow(self._world.members)

    def flush(self) -> None:
        self._commands.flush()
        self._desires.flush()

    def before_step(self) -> None:
        if self.lockstep:
            self._commands.apply(*self.lockstep.take_answers())

    def _subscribe_to_goal(self, member: Member) -> Inlet:
        topic, callback = f"{member.prefix}/goal_pose", partial(self._on_goal, member.prefix)
        return Inlet(self._world, PoseStamped, topic, callback, reliable(5))

    def _on_goal(self, prefix: str, goal: PoseStamped) -> None:
        member, position = self._goals.by_prefix[prefix][0], goal.pose.position
        try:
            if goal.header.frame_id.lstrip("/") not in ("", MAP_FRAME):
                raise ValueError(f"its frame is {goal.header.frame_id!r} and must be {MAP_FRAME!r}")
            self._world.apply(Goal(member.id, position.x, position.y))
        except ValueError as error:
            self._world.warn("goal", member.name, f"Dropped a goal for {member.name}: {error}")
            return
        if member.spec.driver != "suggestion":
            self._world.log.info(
                f"The goal for {member.name} steers its suggested_vel. Only an agent with "
                '"driver: suggestion" drives to a goal by itself.',
                once=True,
            )

    def tick(self, now: float) -> None:
        if now >= self._next_type_check:
            self._report_other_types()
            # Reading the graph takes long when it is large; spend 1% of the time at most.
            self._next_type_check = now + max(1.0, 100 * (time.monotonic() - now))

    def _report_other_types(self) -> None:
        """DDS silently keeps a publisher of another type apart, so only the graph shows one."""
        node, stamped = self._world.node, self._world.settings.stamped_cmd_vel
        ours = "geometry_msgs/msg/TwistStamped" if stamped else "geometry_msgs/msg/Twist"
        mixed = {topic for topic, types in node.get_topic_names_and_types() if len(types) > 1}
        for velocities in (self._commands, self._desires):
            for member, inlet in velocities.inlets.by_prefix.values():
                if inlet.topic not in mixed:
                    continue
                for other in node.get_publishers_info_by_topic(inlet.topic):
                    if other.topic_type != ours:
                        self._world.warn(
                            "type",
                            inlet.topic,
                            f"{member.name} cannot hear {other.node_name}, which publishes "
                            f"{other.topic_type} on {inlet.topic}. Publish {ours}, or start the "
                            f"simulator with stamped_cmd_vel:={str(not stamped).lower()}.",
                        )

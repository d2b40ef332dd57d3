"""Checks the commands for many agents as arrays, and gives them to the engine as one input."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unisim_ros.engine import Simulation
from unisim_ros.engine.inputs import Act, Command, Desire
from unisim_ros.msg import FleetAction, FleetCommand
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.wire.messages import Floats

Ids = NDArray[np.int64]
Kind = type[Command] | type[Desire] | type[Act]
AgentCommand = tuple[Kind, Sequence[float]]  # for one agent: a row of a `CommandBatch`

WIDTH = 4
# A suggestion that is fed back may exceed a limit by rounding, which is not worth a warning.
SLACK = 1.0 + 1e-6
_VELOCITIES = ("v", "omega", "lateral", "vertical")


@dataclass(frozen=True, eq=False)
class CommandBatch:
    kind: Kind
    ids: Ids
    rows: Floats  # (ids, WIDTH): v, omega, lateral and vertical, or an action padded with zeros

    def where(self, mask: NDArray[np.bool_]) -> CommandBatch:
        return CommandBatch(self.kind, self.ids[mask], self.rows[mask])

    def apply(self, ctx: NodeContext) -> None:
        """Gives the batch to the engine, and warns of any value that the engine will clamp."""
        if not len(self.ids):
            return
        v, omega, lateral, vertical = self.rows.T
        if self.kind is Act:
            actions = self.rows[:, : ctx.sim.action_width]
            _report_clamped_actions(ctx, self.ids, actions)
            ctx.apply(Act(self.ids, actions))
        elif self.kind is Desire:
            ctx.apply(Desire(self.ids, v, omega))
        else:
            _report_clamped_velocities(ctx, self.ids, v, omega)
            more = (lateral, vertical) if self.rows[:, 2:].any() else ()
            ctx.apply(Command(self.ids, v, omega, *more))


def batch_by_kind(commands: Mapping[int, AgentCommand]) -> list[CommandBatch]:
    """Single agents' commands by id, as one batch for each kind of input."""
    batches = []
    for kind in (Command, Desire, Act):
        if rows := {agent_id: row for agent_id, (given, row) in commands.items() if given is kind}:
            batches.append(
                CommandBatch(kind, np.array([*rows], np.int64), np.array([*rows.values()]))
            )
    return batches


def unpack_velocities(
    sim: Simulation, message: FleetCommand, kind: Kind = Command
) -> tuple[CommandBatch, list[str]]:
    """The usable entries, and what is wrong with the rest."""
    ids = np.asarray(message.id, np.int64)
    lengths = {name: len(getattr(message, name)) for name in ("id", *_VELOCITIES[:2])}
    lengths |= {name: n for name in _VELOCITIES[2:] if (n := len(getattr(message, name)))}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        return _refused(sim, kind, ids, f"the arrays differ in length: {sizes}")
    columns = np.empty((WIDTH, len(ids)))
    for column, name in zip(columns, _VELOCITIES, strict=True):
        column[:] = getattr(message, name) if name in lengths else 0.0
    return _usable(sim, CommandBatch(kind, ids, columns.T), "velocity")


def unpack_actions(
    sim: Simulation, agents: Sequence[int], numbers: Sequence[float]
) -> tuple[CommandBatch, list[str]]:
    """Like `unpack_velocities`. `numbers` has a row for each agent, one after another."""
    ids = np.asarray(agents, np.int64)
    if len(numbers) not in (2 * len(ids), WIDTH * len(ids)):
        cause = (
            f"an action has 2 numbers, or {WIDTH} for a drone, but {len(ids)} got {len(numbers)}"
        )
        return _refused(sim, Act, ids, cause)
    rows, width = np.zeros((len(ids), WIDTH)), len(numbers) // max(1, len(ids))
    rows[:, :width] = np.reshape(numbers, (len(ids), width))
    commands, faults = _usable(sim, CommandBatch(Act, ids, rows), "action")
    if width < sim.action_width:
        short = sim.agents.action_widths[sim.agents.index_of(commands.ids)] > width
        if short.any():
            faults.append(
                f"the action for {_names(sim, commands.ids[short])} needs {WIDTH} thrusts"
            )
            commands = commands.where(~short)
    return commands, faults


def unpack(
    sim: Simulation, message: FleetCommand | FleetAction, kind: Kind
) -> tuple[CommandBatch, list[str]]:
    if kind is Act:
        return unpack_actions(sim, message.id, message.actions)
    return unpack_velocities(sim, message, kind)


def _refused(sim: Simulation, kind: Kind, ids: Ids, cause: str) -> tuple[CommandBatch, list[str]]:
    if len(ids):
        first = _names(sim, ids[:1]) if sim.agents.contains(ids[:1])[0] else f"id {ids[0]}"
        cause += f" (the first is for {first})"
    return CommandBatch(kind, ids[:0], np.empty((0, WIDTH))), [cause]


def _usable(sim: Simulation, commands: CommandBatch, what: str) -> tuple[CommandBatch, list[str]]:
    known, numbers = sim.agents.contains(commands.ids), np.isfinite(commands.rows)
    if known.all() and numbers.all():
        return commands, []
    finite, faults = numbers.all(axis=1), []
    if not known.all():
        faults.append(f"there is no agent with id {_some(commands.ids[~known].tolist())}")
    if (not_finite := commands.ids[known & ~finite]).size:
        faults.append(f"the {what} for {_names(sim, not_finite)} is NaN or infinite")
    return commands.where(known & finite), faults


def _names(sim: Simulation, ids: Ids) -> str:
    return _some([sim.agents.name_of(agent_id) for agent_id in ids[:4].tolist()])


def _some(items: list[int] | list[str]) -> str:
    return ", ".join(map(str, items[:3])) + (" and others" if len(items) > 3 else "")


def _report_clamped_velocities(ctx: NodeContext, ids: Ids, v: Floats, omega: Floats) -> None:
    agents = ctx.sim.agents
    limits = (agents.max_speed, v), (agents.max_ang_vel, omega)
    if all(max(asked.max(), -asked.min()) <= limit.min() for limit, asked in limits):
        return
    rows = agents.index_of(ids)
    max_speed, max_ang_vel = agents.max_speed[rows], agents.max_ang_vel[rows]
    (beyond,) = ((abs(v) > max_speed * SLACK) | (abs(omega) > max_ang_vel * SLACK)).nonzero()
    for k in beyond[:3]:
        name = agents.name_of(int(ids[k]))
        ctx.warn(
            "clamped",
            name,
            f"Clamped the command for {name}: v {v[k]:g} and omega {omega[k]:g} were asked, and "
            f"its limits are max_speed {max_speed[k]:g} and max_ang_vel {max_ang_vel[k]:g}.",
        )


def _report_clamped_actions(ctx: NodeContext, ids: Ids, actions: Floats) -> None:
    agents = ctx.sim.agents
    low, high = (bound[agents.index_of(ids)] for bound in ctx.sim.action_bounds)
    beyond = (actions < low * SLACK) | (actions > high * SLACK)
    for k, slot in np.argwhere(beyond & (low < high))[:3]:
        name = agents.name_of(int(ids[k]))
        ctx.warn(
            "clamped",
            name,
            f"Clamped the action for {name}: {actions[k, slot]:g} was asked in slot {slot}, "
            f"which takes {low[k, slot]:g} to {high[k, slot]:g}.",
        )

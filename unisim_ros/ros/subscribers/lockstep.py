"""Lockstep: the next step waits until each named agent's planner has answered the latest state."""

from __future__ import annotations

import time

import numpy as np

from unisim_ros.engine.inputs import Act
from unisim_ros.ros.parameters import ParameterError, split_names
from unisim_ros.ros.runtime.component import Component
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.patience import Patience
from unisim_ros.ros.subscribers.command_batch import AgentCommand, CommandBatch, batch_by_kind

DEADLOCK = (
    "A planner on a timer cannot answer, since its timer waits for the step. Run such a planner "
    "with `unisim run --planner`, which repeats without lockstep."
)
_BEYOND_ALL = 2**63 - 1


class Lockstep(Component):
    """Keeps the first answer per agent until the step, so that arrival order leaves no trace."""

    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self.names = set(split_names(ctx.settings.lockstep))
        if unknown := [name for name in self.names if ctx.sim.agents.find(name) is None]:
            raise ParameterError(
                f"parameter lockstep names {', '.join(sorted(unknown))}, "
                f"but {ctx.settings.scenario} has no such agent"
            )
        self.awaited: dict[int, str] = {}
        self._awaited_ids = np.empty(0, np.int64)
        self._answers: dict[int, AgentCommand] = {}
        self._patience = Patience(ctx, "silent")

    def agents_changed(self) -> None:
        found = ((self._ctx.sim.agents.find(name), name) for name in sorted(self.names))
        self.awaited = {agent_id: name for agent_id, name in found if agent_id is not None}
        self._awaited_ids = np.array([*sorted(self.awaited), _BEYOND_ALL], np.int64)
        self._answers = {a: answer for a, answer in self._answers.items() if a in self.awaited}

    def was_reset(self) -> None:
        self._answers = {}
        self._patience.since = time.monotonic()

    def answer_by_stamp(self, agent_id: int, stamp: int | None, command: AgentCommand) -> None:
        if stamp == self._ctx.sim.time_ns:
            self._answers.setdefault(agent_id, command)
        elif stamp is None:
            what, remedy = "a cmd_vel", "stamped_cmd_vel:=true or unisim/commands"
            if command[0] is Act:
                what, remedy = "an action", "unisim/actions"
            self._ctx.warn(
                "lockstep",
                agent_id,
                f"Dropped {what} for {self.awaited[agent_id]}: in lockstep a command must say "
                f"which state it answers. Use {remedy}.",
            )

    def answer_by_step(self, step: int, commands: CommandBatch) -> CommandBatch:
        """Take the entries that are for awaited agents, and return the others."""
        ids = commands.ids
        ours = self._awaited_ids[self._awaited_ids.searchsorted(ids)] == ids  # np.isin is slow
        if step == self._ctx.sim.steps:
            rows = zip(ids[ours].tolist(), commands.rows[ours].tolist(), strict=True)
            self._answers = {
                agent_id: (commands.kind, row) for agent_id, row in rows
            } | self._answers
        return commands.where(~ours)

    def take_answers(self) -> list[CommandBatch]:
        """In id order. The wait for the next answers begins."""
        answers = batch_by_kind(
            {agent_id: self._answers[agent_id] for agent_id in sorted(self._answers)}
        )
        self.was_reset()
        return answers

    def blocks_stepping(self) -> bool:
        return len(self._answers) < len(self.awaited)

    def on_timer(self, now: float) -> None:
        ctx = self._ctx
        if ctx.paused or not self.blocks_stepping():
            self._patience.since = now
            return
        self._patience.check(
            now, ctx.settings.lockstep_timeout, self._describe, "" if ctx.steps_taken else DEADLOCK
        )

    def _describe(self, waited: float) -> str:
        sim = self._ctx.sim
        silent = [name for agent_id, name in self.awaited.items() if agent_id not in self._answers]
        return (
            f"No answer from the planner of {', '.join(silent)} to step {sim.steps} "
            f"(stamp {sim.time_ns / 1e9:.9f}) after {waited:.1f} s"
        )

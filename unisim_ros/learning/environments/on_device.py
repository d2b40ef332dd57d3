"""The steps of a vector environment whose actions, observations and rewards stay on the device."""

from __future__ import annotations

from typing import Any

import numpy as np

from unisim_ros.engine import GoalRules, GoalTask, InputError, Simulation, inputs
from unisim_ros.learning.environments.arena import Arena
from unisim_ros.learning.environments.goals import ReachGoal
from unisim_ros.learning.environments.task import Flags


class DeviceSteps:
    """`AgentVectorEnv.step` by the kernels of `GoalTask`, which give the bits of `ReachGoal`."""

    def __init__(self, arena: Arena, resets_at_once: bool) -> None:
        if type(arena.task) is not ReachGoal:
            raise InputError(
                f"device_arrays needs the task ReachGoal itself, got {type(arena.task).__name__}, "
                "which is computed on the host; for another task, step a Simulation and use its "
                "device_state and device_events"
            )
        self._arena, self._task, self._resets_at_once = arena, arena.task, resets_at_once
        self._width = len(arena.bounds[0].low)
        self._kernels: tuple[Simulation, GoalTask] | None = None
        self._waiting = np.zeros(arena.worlds, bool)  # until there are kernels, which then keep it

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_kernels": None, "_waiting": self.waiting()}

    def waiting(self) -> Flags:
        """The worlds whose episodes ended in the last step. On a GPU it is a download."""
        return self._kernels[1].waiting() if self._kernels else self._waiting

    def observe_after_reset(self, chosen: Flags) -> tuple[Any, dict[str, Any]]:
        self._waiting, self._kernels = self.waiting() & ~chosen, None
        kernels = self._prepared()
        seen, info = kernels.observe(after_resets=True)
        return seen, _masked(info, kernels.on_device(chosen))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        arena, kernels, last = self._arena, self._prepared(), {}
        arena.check_seeded()
        arena.apply_rows(arena.ids, kernels.read_actions(actions, self._width, arena.row_width))
        result = arena.sim.step(arena.steps_per_action, wait=False)
        scores = self._prepared().score(result)
        if self._resets_at_once:
            seen, info = kernels.observe(after_resets=False)
            last = _masked({"final_obs": seen}, ended := kernels.starting_anew())
            last |= _masked({"final_info": _masked(info, ended)}, ended)
        if kernels.has_goals:
            arena.sim.apply(inputs.ResetWorlds(scores.starts_anew))
        elif kernels.can_draw_goals and not arena.sim.input_listeners:
            arena.sim.apply(inputs.ResetWorlds(scores.starts_anew))
            self._prepared().draw_goals(self._task.goal_walk)
        elif len(worlds := np.flatnonzero(np.asarray(scores.starts_anew))):
            arena.reset_worlds(worlds)
        seen, info = self._prepared().observe(after_resets=True)
        info = _masked(info, kernels.everyone) | last
        return seen, scores.reward, scores.terminated, scores.truncated, info

    def _prepared(self) -> GoalTask:
        arena, task = self._arena, self._task
        if self._kernels is None or self._kernels[0] is not arena.sim:
            self._kernels = arena.sim, GoalTask(arena.sim, int(arena.ids[0]), self.waiting())
        rewards = task.progress, task.arrival, task.collision, task.time * arena.dt
        rules = arena.step_limit, self._resets_at_once, task.neighbours, task.sight, *rewards
        self._kernels[1].follow(GoalRules(*rules))
        return self._kernels[1]


def _masked(info: dict[str, Any], present: Any) -> dict[str, Any]:
    """Gymnasium's form, in which `_name` says which environments have a value of `name`."""
    return {**info, **{f"_{name}": present for name in info}}

"""Gymnasium's vector environment: one learner in each world of one batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from unisim_ros.engine import InputError, received
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.learning.environments import spaces
from unisim_ros.learning.environments.arena import Source
from unisim_ros.learning.environments.on_device import DeviceSteps
from unisim_ros.learning.environments.picture import RENDER_MODES, checked_mode, picture
from unisim_ros.learning.environments.task import Flags, Measures, Task


class AgentVectorEnv(VectorEnv):
    """With the seed s, its environment k is `AgentEnv` with the seed s + k, bit for bit."""

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES}  # noqa: RUF012

    def __init__(
        self,
        scenario: Source,
        num_envs: int,
        agent: str | int | None = None,
        task: Task | str | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        device_arrays: bool = False,
        **options: Any,
    ) -> None:
        self.render_mode, self._mode = checked_mode(render_mode), AutoresetMode(autoreset_mode)
        self.num_envs = checks.whole(num_envs, "num_envs", 1)
        learner = slice(1) if agent is None else [agent]
        self.arena = arena = spaces.make_arena(scenario, task, learner, self.num_envs, **options)
        if max_episode_steps is not None:
            actions = checks.whole(max_episode_steps, "max_episode_steps", 1)
            arena.step_limit = min(arena.step_limit, actions * options.get("steps_per_action", 1))
        self.metadata = {**self.metadata, "autoreset_mode": self._mode, "render_fps": 1 / arena.dt}
        self.single_observation_space = spaces.observation_space(arena)
        self.single_action_space = spaces.action_space(arena)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended = np.zeros(self.num_envs, bool)
        self._device = None
        if checks.flag(device_arrays, "device_arrays"):
            self._device = DeviceSteps(arena, self._mode == AutoresetMode.SAME_STEP)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """`options={"reset_mask": mask}` begins the next episode of those worlds alone."""
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        chosen = np.asarray(received(self.arena.sim.backend, mask, "reset_mask"))
        if chosen.dtype != bool or chosen.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be an array of {self.num_envs} booleans")
        if chosen.all():
            first = self._first_of(seed)
            super().reset(seed=first)
            self.arena.reset(first, self.np_random)
        elif seed is None:
            self.arena.reset_worlds(np.flatnonzero(chosen))
        else:
            raise InputError("a seed resets every world, so it cannot go with a reset_mask")
        if self._device:
            return self._device.observe_after_reset(chosen)
        self._ended &= ~chosen
        return self.arena.observe()[:, 0], _masked(self.arena.info(), chosen)

    def _first_of(self, seed: int | Sequence[int] | None) -> int | None:
        if seed is None or not np.iterable(seed):
            return None if seed is None else checks.whole(seed, "seed")
        seeds = [checks.whole(each, "seed") for each in checks.listed(seed, "seed")]
        if not seeds or seeds != list(range(seeds[0], seeds[0] + self.num_envs)):
            raise InputError(f"seed must be one number, or {self.num_envs} in a row, got {seed!r}")
        return seeds[0]

    def step(
        self, actions: ArrayLike
    ) -> tuple[NDArray[np.float32], Floats, Flags, Flags, dict[str, Any]]:
        arena, waiting = self.arena, self._ended
        if self._mode == AutoresetMode.DISABLED:
            ended = self._device.waiting() if self._device else waiting
            if ended.any():
                raise InputError(f"the episode of world {ended.argmax()} has ended; reset it first")
        if self._device:
            return self._device.step(actions)
        actions = received(arena.sim.backend, actions, "actions")
        rows = spaces.read_action(actions, self.action_space, "actions")
        outcome = arena.step(np.where(waiting[:, None], 0.0, rows)[:, None])
        reward = np.where(waiting, 0.0, outcome.reward[:, 0])
        terminated, truncated = (flags[:, 0] & ~waiting for flags in outcome[1:3])
        self._ended, info, last = terminated | truncated, outcome.info, {}
        if self._mode == AutoresetMode.SAME_STEP and self._ended.any():
            waiting, self._ended = self._ended, np.zeros(self.num_envs, bool)
            last = self._last_of(waiting, info)
        if waiting.any():
            arena.reset_worlds(np.flatnonzero(waiting))
            info = {name: values.copy() for name, values in info.items()}
            for name, values in arena.info().items():
                info[name][waiting] = values[waiting]
        everyone = np.ones(self.num_envs, bool)
        return arena.observe()[:, 0], reward, terminated, truncated, _masked(info, everyone) | last

    def _last_of(self, ended: Flags, info: Measures) -> dict[str, Any]:
        seen, observations = self.arena.observe(), np.full(self.num_envs, None, object)
        for world in np.flatnonzero(ended):
            observations[world] = seen[world, 0]
        last = {"final_obs": observations, "final_info": _masked(info, ended)}
        return {**last, **{f"_{name}": ended.copy() for name in last}}

    def render(self) -> tuple[NDArray[np.uint8], ...] | None:
        if not self.render_mode:
            return None
        return tuple(picture(self.arena, world) for world in range(self.num_envs))


def _masked(info: Measures, present: Flags) -> dict[str, Any]:
    """Gymnasium's form, in which `_name` says which environments have a value of `name`."""
    masked = {}
    for name, values in info.items():
        masked[name], masked[f"_{name}"] = values[:, 0].copy(), present.copy()
        masked[name][~present] = 0
    return masked

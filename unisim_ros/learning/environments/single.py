"""Gymnasium's environment: one learner in one world."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.learning.environments import spaces
from unisim_ros.learning.environments.arena import Source
from unisim_ros.learning.environments.picture import RENDER_MODES, checked_mode, picture
from unisim_ros.learning.environments.task import Task


class AgentEnv(gymnasium.Env):
    """`agent` learns, and the others keep their drivers. `options` are those of `Arena`."""

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 20}  # noqa: RUF012

    def __init__(
        self,
        scenario: Source,
        agent: str | int | None = None,
        task: Task | str | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = checked_mode(render_mode)
        learner = slice(1) if agent is None else [agent]
        self.arena = spaces.make_arena(scenario, task, learner, None, **options)
        self.metadata = {**self.metadata, "render_fps": 1 / self.arena.dt}
        self.observation_space = spaces.observation_space(self.arena)
        self.action_space = spaces.action_space(self.arena)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        super().reset(seed=seed)
        self.arena.reset(seed, self.np_random)
        return self.arena.observe()[0, 0], spaces.info_of(self.arena.info())

    def step(
        self, action: ArrayLike
    ) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        actions = spaces.read_action(action, self.action_space, "action")[None, None]
        reward, terminated, truncated, info = self.arena.step(actions)
        seen = self.arena.observe()[0, 0]
        return seen, reward.item(), terminated.item(), truncated.item(), spaces.info_of(info)

    def render(self) -> NDArray[np.uint8] | None:
        return picture(self.arena) if self.render_mode else None

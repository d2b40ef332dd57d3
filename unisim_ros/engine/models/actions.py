"""What each model takes as its action."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from unisim_ros.engine.arithmetic import Floats, Ints

if TYPE_CHECKING:
    from unisim_ros.engine.roster import Roster
    from unisim_ros.engine.world import World


def action_widths(roster: Roster) -> Ints:
    """Of each agent's own model."""
    return np.full(len(roster), 2)


def action_bounds(world: World) -> tuple[Floats, Floats]:
    """The least and the greatest action, each of shape (worlds, agents, width)."""
    high = np.stack([world.read(name) for name in ("max_speed", "max_ang_vel")], axis=-1)
    return -high, high

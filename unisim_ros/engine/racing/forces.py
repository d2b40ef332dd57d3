"""A vehicle's grip limit, computed on the host as the racing kernels compute it."""

from __future__ import annotations

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.common.enums import RAIN_GRIP_LOSS
from unisim_ros.engine.world.world import World
from unisim_ros.scenario.schema.models import GRAVITY


def traction(world: World) -> Floats:
    """(worlds, agents): the acceleration that each one's tyres can give on plain ground, m/s^2."""
    rain = np.minimum(np.maximum(world.batch.columns["rain"], 0), 1)[:, None]
    return np.asarray(world.read("race.grip") * GRAVITY * (1.0 - RAIN_GRIP_LOSS * rain))

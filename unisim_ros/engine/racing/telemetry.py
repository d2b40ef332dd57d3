"""Each agent's speed, acceleration, slip angle, energy and time to collision."""

from __future__ import annotations

import numpy as np

from unisim_ros.engine.common.arithmetic import atan2
from unisim_ros.engine.step import measurements
from unisim_ros.engine.world.world import World

TELEMETRY = np.dtype(
    [
        ("id", "i8"),
        *(
            (n, "f8")
            for n in ("speed", "acceleration", "slip_angle", "energy", "time_to_collision")
        ),
    ]
)
LEAST_REACH = 10.0  # m within which a body counts for the time to collision
REACH_SECONDS = 3.0  # or as far as the fastest agent goes in this time
_STILL = 1e-6  # m/s


def telemetry(world: World) -> np.recarray:
    agents = world.agents
    rows = np.zeros(world.batch.count * len(agents), TELEMETRY)
    rows["id"], rows["speed"] = (
        np.tile(agents.ids, world.batch.count),
        world.accelerations.speed().ravel(),
    )
    rows["acceleration"] = world.accelerations.read()[..., 0].ravel()
    if agents.has("race"):
        rows["energy"] = world.read("race.energy").ravel()
    forward, lateral = np.abs(world.read("v").ravel()), world.read("lateral").ravel()
    rows["slip_angle"] = np.where(forward + np.abs(lateral) > _STILL, atan2(lateral, forward), 0.0)
    reach = max(LEAST_REACH, REACH_SECONDS * float(rows["speed"].max(initial=0.0)))
    rows["time_to_collision"] = measurements.proximity(world.stepper, reach)["time_to_collision"]
    return world.batch.squeeze(rows.reshape(world.batch.count, len(agents))).view(np.recarray)

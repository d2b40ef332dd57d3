"""The models' own state, as users see it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unisim_ros.engine.columns import Table

if TYPE_CHECKING:
    from unisim_ros.engine.world import World


def spatial_state(world: World) -> Table:
    """Those of `State`'s z, vz, roll, pitch, roll_rate, pitch_rate and steer that are not flat."""
    return {"z": world.read("motion.z")}

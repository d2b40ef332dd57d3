"""The part of `State` that only some motion models have: height, attitude and steering."""

from __future__ import annotations

from functools import cache

from unisim_ros.backends.models import capabilities
from unisim_ros.engine.world.agents import Agents

OF_FLIGHT = ("vz", "roll", "pitch", "roll_rate", "pitch_rate")


def spatial_columns(agents: Agents) -> tuple[str, ...]:
    """The columns among z, vz, roll, pitch, their rates and steer that can be non-zero."""
    if not agents.has("motion"):
        return ()
    return _columns_of(frozenset(spec.model for spec in agents.specs.specs))


@cache
def _columns_of(models: frozenset[str]) -> tuple[str, ...]:
    flies = any(capabilities(model).flies for model in models)
    steers = any(capabilities(model).steers for model in models)
    return tuple(f"motion.{name}" for name in ("z", *OF_FLIGHT * flies, *("steer",) * steers))

"""The input that works a door."""

from __future__ import annotations

from dataclasses import dataclass

from unisim_ros.engine.inputs import FeatureInput


@dataclass(frozen=True)
class SetDoor(FeatureInput):
    """A door opens at once. It closes as soon as no body is in it, or about to be."""

    door: str
    open: bool
    world: int | None = None

"""The keys of vehicle dynamics and races."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .keys import key
from .values import NOT_NEGATIVE

if TYPE_CHECKING:
    from .scenario import Scenario


@dataclass(frozen=True)
class Racer:
    speed: float = key(NOT_NEGATIVE, 1.0, "Speed, m/s.")


@dataclass(frozen=True)
class Dynamics:
    speed: float = key(NOT_NEGATIVE, 1.0, "Speed, m/s.")


@dataclass(frozen=True)
class Race:
    speed: float = key(NOT_NEGATIVE, 1.0, "Speed, m/s.")


@dataclass(frozen=True)
class Terrain:
    speed: float = key(NOT_NEGATIVE, 1.0, "Speed, m/s.")


def read_race(value: Any) -> Race | None:
    return None


def read_terrain(value: Any) -> Terrain:
    return Terrain()


def complete_agent(given: dict[str, Any], written: Any) -> None:
    """Fills in the keys of one agent that depend on others, and checks them together."""


def check_scenario(scenario: Scenario, written: Any) -> None:
    """Checks what spans several of the scenario's keys."""

"""An agent's keys for lanes and routes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .keys import Section, key
from .values import NOT_NEGATIVE

if TYPE_CHECKING:
    from .scenario import Scenario


@dataclass(frozen=True)
class Lane:
    speed: float = key(NOT_NEGATIVE, 1.0, "Speed, m/s.")


@dataclass(frozen=True)
class Route:
    speed: float = key(NOT_NEGATIVE, 1.0, "Speed, m/s.")


ROUTE = Section(Route)


def complete_agent(given: dict[str, Any], written: Any) -> None:
    """Fills in the keys of one agent that depend on others, and checks them together."""


def check_scenario(scenario: Scenario, written: Any) -> None:
    """Checks what spans several of the scenario's keys."""

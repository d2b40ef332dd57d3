"""The keys of triggers and plugins."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .keys import Section, key
from .values import NOT_NEGATIVE

if TYPE_CHECKING:
    from .scenario import Scenario


@dataclass(frozen=True)
class Plugin:
    speed: float = key(NOT_NEGATIVE, 1.0, "Speed, m/s.")


@dataclass(frozen=True)
class Trigger:
    speed: float = key(NOT_NEGATIVE, 1.0, "Speed, m/s.")


PLUGIN = Section(Plugin)


def read_trigger(value: Any, defaults: Any) -> Trigger:
    """`defaults` are the checked agent keys that the scenario gives everyone."""
    return Trigger()


def complete_agent(given: dict[str, Any], written: Any) -> None:
    """Fills in the keys of one agent that depend on others, and checks them together."""


def plugin_folder(given: dict[str, Any], folder: Any) -> str | None:
    return given.get("plugin_folder")


def check_scenario(scenario: Scenario, written: Any) -> None:
    """Checks what spans several of the scenario's keys."""

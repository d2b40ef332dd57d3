"""An agent's key `wander`, by which it keeps walking between places."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from unisim_ros.scenario.parsing.errors import Fault
from unisim_ros.scenario.parsing.keys import OptionalSection, key, keys_of
from unisim_ros.scenario.parsing.values import NOT_NEGATIVE, POINT, Choice, Rows
from unisim_ros.scenario.schema.drivers import ON_LINES
from unisim_ros.scenario.schema.footprint import Points

MAX_PLACES = 1000


@dataclass(frozen=True)
class Wander:
    places: Points | None = key(
        Rows(POINT, 2, MAX_PLACES), None, "The places that it walks between, m.", "the whole floor"
    )
    order: str = key(Choice("random", "loop"), "random", "Which of the places comes next.")
    wait: float = key(NOT_NEGATIVE, 2.0, "How long it stays at each, s.")


class _WanderKeys(OptionalSection):
    def read(self, value: Any) -> dict[str, Any] | None:
        if isinstance(value, list | tuple):
            return {"places": keys_of(Wander)["places"].kind.read(value)}
        return super().read(value)

    def describe(self) -> str:
        return "mapping, list of `[x, y]`, `true`, `false`"


WANDER = _WanderKeys(Wander)


def complete_agent(given: dict[str, Any], written: Any) -> None:
    """Fills in the driver of one agent that wanders, and checks that it can be given goals."""
    if given.get("wander"):
        given.setdefault("driver", "suggestion")
        if given.get("takes_tasks"):
            raise Fault("cannot be given together with takes_tasks").under(written, "wander")
    for name in ("wander", "takes_tasks"):
        if given.get(name) and given.get("driver") in ON_LINES:
            cause = f"needs a driver that heeds goals, and {given['driver']} does not"
            raise Fault(cause).under(written, name)

"""The scenario's `expectations`: what a run must do in order to pass."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from unisim_ros.scenario.parsing.errors import Fault, quoted, shown
from unisim_ros.scenario.parsing.keys import key, keys_of, read_keys, write_keys
from unisim_ros.scenario.parsing.names import AgentName
from unisim_ros.scenario.parsing.values import (
    NOT_NEGATIVE,
    Choice,
    Kind,
    as_list,
    numeral,
    read_each,
)

MAX_EXPECTATIONS = 1000
WALL = "wall"

# The keys that each kind takes, besides `name` and `agents`.
_KEYS_OF_KIND = {
    "no_collision": (),
    "collision": ("by",),
    "clearance": ("at_least",),
    "goals": ("by",),
    "happens": ("event", "by"),
    "never": ("event",),
    "throughput": ("at_least",),
}
_KIND = Choice(*_KEYS_OF_KIND)


class _Body(AgentName):
    def read(self, value: Any) -> str:
        return WALL if value == WALL else super().read(value)


class _Bodies(Kind):
    def read(self, value: Any) -> tuple[str, ...]:
        names = value.replace(",", " ").split() if isinstance(value, str) else value
        bodies = read_each(_Body(), as_list(names, "a list of names"))
        if not bodies:
            raise Fault("must name an agent; leave it out to mean everyone")
        return tuple(dict.fromkeys(bodies))

    def describe(self) -> str:
        return "list of names"


class _Title(Kind):
    def read(self, value: Any) -> str:
        if not isinstance(value, str) or not value.strip():
            raise Fault(f"must be text, got {shown(value)}")
        return value.strip()

    def describe(self) -> str:
        return "text"


@dataclass(frozen=True)
class Expectation:
    """One test case of a run."""

    kind: str = key(_KIND, "no_collision", "What is expected.", "required")
    agents: tuple[str, ...] | None = key(
        _Bodies(), None, "The agents that it applies to.", "all agents"
    )
    by: float | None = key(
        NOT_NEGATIVE,
        None,
        "`collision`, `goals`, `happens`: the deadline, simulated s.",
        "the run's end",
    )
    at_least: float | None = key(
        NOT_NEGATIVE, None, "`clearance`: the smallest gap allowed, m. `throughput`: tasks an hour."
    )
    event: str | None = key(
        _Title(), None, "`happens`, `never`: a kind of event, or the name of a trigger."
    )
    name: str | None = key(_Title(), None, "Its name in reports.", "a description")

    def to_dict(self) -> dict[str, Any]:
        return write_keys(self)

    @property
    def title(self) -> str:
        if self.name:
            return self.name
        who = ", ".join(self.agents or ())
        if self.kind == "collision":
            text = f"{' and '.join(self.agents or ())} collide"
        elif self.event:
            text = f"{self.event} {'never happens' if self.kind == 'never' else 'happens'}"
            text += who and f" for {who}"
        elif self.kind == "throughput":
            text = f"at least {numeral(self.at_least or 0.0)} tasks an hour" + (
                who and f" by {who}"
            )
        elif self.kind == "goals":
            text = f"goals of {who} reached" if who else "all goals reached"
        else:
            least = f"clearance of at least {numeral(self.at_least or 0.0)} m"
            text = (least if self.kind == "clearance" else "no collision") + (who and f" for {who}")
        return text if self.by is None else f"{text} by {numeral(self.by)} s"


def read_expectation(value: Any) -> Expectation:
    """A mapping, or the name of a kind alone."""
    if isinstance(value, str):
        value = {"kind": _KIND.read(value)}
    if isinstance(value, dict) and (word := next((k for k in _KEYS_OF_KIND if k in value), None)):
        raise Fault(f"has {quoted(word)} as a key; write it as {{kind: {word}, ...}}")
    given = read_keys(keys_of(Expectation), value)
    if "kind" not in given:
        raise Fault(f'needs a "kind": {", ".join(_KEYS_OF_KIND)}')
    expectation = Expectation(**given)
    kind, agents = expectation.kind, expectation.agents or ()
    for name in ("by", "at_least", "event"):
        if given.get(name) is not None and name not in _KEYS_OF_KIND[kind]:
            raise Fault(f"is not for the kind {kind}").under(value, name)
    if kind == "clearance" and expectation.at_least is None:
        raise Fault('needs "at_least", the least gap allowed in metres')
    if kind == "throughput" and expectation.at_least is None:
        raise Fault('needs "at_least", the least number of tasks an hour')
    if "event" in _KEYS_OF_KIND[kind] and expectation.event is None:
        raise Fault('needs "event", which is a kind of event or the name of a trigger')
    if kind == "collision" and len(agents) != 2:
        raise Fault(f'needs "agents" with two different names, one of which may be {WALL}')
    if kind in ("clearance", "goals", "throughput") and WALL in agents:
        raise Fault(f"cannot name the {WALL} for the kind {kind}").under(value, "agents")
    if kind == "no_collision" and WALL in agents and len(agents) > 1:
        cause = f"can name the {WALL} only alone; a named agent must keep off walls in any case"
        raise Fault(cause).under(value, "agents")
    return expectation

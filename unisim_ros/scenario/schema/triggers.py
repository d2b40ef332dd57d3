"""The scenario's `triggers`, each of which is a condition and the actions that follow it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from unisim_ros.backends import layout
from unisim_ros.scenario.parsing.errors import Fault, inside, quoted, shown
from unisim_ros.scenario.parsing.keys import Deferred, Section, key, keys_of, read_keys, write_keys
from unisim_ros.scenario.parsing.names import AgentName
from unisim_ros.scenario.parsing.values import (
    NOT_NEGATIVE,
    POINT,
    POSITIVE,
    Choice,
    Integer,
    Kind,
    Vector,
    as_list,
)
from unisim_ros.scenario.schema.actions import Action, read_action
from unisim_ros.scenario.schema.agents import AgentSpec

MAX_TRIGGERS = 10_000
MAX_ACTIONS = 1000
ENDLESS = 10**9

EVENTS = layout.names("EventKind")
# Older scenarios may have a trigger with the name of a later kind, which then means the trigger.
_RESERVED = EVENTS[: EVENTS.index("plugin_failed") + 1]


class _Event(Choice):
    def describe(self) -> str:
        return "kind of event"


class Label(Kind):
    def read(self, value: Any) -> str:
        if not isinstance(value, str) or not 0 < len(value.strip()) <= 100:
            raise Fault(f"must be text of 1 to 100 characters, got {shown(value)}")
        return value.strip()

    def describe(self) -> str:
        return "text"


class _Box(Vector):
    def read(self, value: Any) -> tuple[Any, ...]:
        box = super().read(value)
        if box[0] >= box[2] or box[1] >= box[3]:
            raise Fault(f"must be {self.form}, each minimum below its maximum")
        return box


class _Place(Kind):
    def read(self, value: Any) -> Any:
        return AgentName().read(value) if isinstance(value, str) else POINT.read(value)

    def describe(self) -> str:
        return "name, `[x, y]`"


@dataclass(frozen=True)
class Condition:
    """All that it gives must hold at once, and for the same agent."""

    time: float | None = key(
        NOT_NEGATIVE, None, "At least this much time has passed since the start, s."
    )
    after: str | None = key(Label(), None, "The earlier trigger of this name has fired.")
    agent: str | None = key(
        AgentName(), None, "The agent that the keys below apply to.", "any agent"
    )
    area: tuple[float, float, float, float] | None = key(
        _Box("x_min", "y_min", "x_max", "y_max"), None, "Its centre is in this box, m."
    )
    of: str | tuple[float, float] | None = key(
        _Place(), None, "The agent or point from which `within` and `beyond` are measured."
    )
    within: float | None = key(NOT_NEGATIVE, None, "Its centre is at most this far away, m.")
    beyond: float | None = key(NOT_NEGATIVE, None, "Its centre is more than this far away, m.")
    event: str | None = key(
        _Event(*EVENTS), None, "It was involved in an event of this kind in the last step."
    )
    count: int = key(Integer(1, ENDLESS), 1, "Number of such events that are needed.")

    @property
    def placed(self) -> bool:
        return self.area is not None or self.of is not None


@dataclass(frozen=True)
class Trigger:
    name: str | None = key(Label(), None, "The name that `after` and expectations refer to.")
    when: Condition = key(Section(Condition), Condition(), "Its condition.", "required")
    delay: float = key(NOT_NEGATIVE, 0.0, "Time from meeting the condition to firing, s.")
    do: tuple[Action, ...] = key(Deferred("action, list"), (), "What it does, in order.")
    times: int = key(
        Integer(1, ENDLESS), 1, "Maximum number of firings.", "1; with `every` no limit"
    )
    every: float | None = key(POSITIVE, None, "Period at which it repeats while `when` holds, s.")

    def to_dict(self) -> dict[str, Any]:
        return write_keys(self)

    def title(self, number: int) -> str:
        return f"trigger {quoted(self.name)}" if self.name else f"triggers[{number}]"


def read_trigger(value: Any, defaults: Mapping[str, Any], coded: bool = False) -> Trigger:
    """`defaults` are the scenario's checked agent keys. `coded`: a function is its condition."""
    given = read_keys(keys_of(Trigger), value)
    if "when" not in given and not coded:
        raise Fault('needs "when", such as {time: 5}')
    when = given["when"] = Condition(**given.get("when", {}))
    if not coded:
        with inside(value, "when"):
            _check_condition(when, value["when"])
    if given.get("name") in _RESERVED:
        raise Fault("is that of a kind of event; choose another").under(value, "name")
    if given.get("every") is not None:
        given.setdefault("times", ENDLESS)
    elif given.get("times", 1) > 1 and not (coded or when.placed or when.event or when.after):
        raise Fault('needs "every", since a time comes only once').under(value, "times")

    def action(written: Any) -> Action:
        done = read_action(written, defaults)
        if (
            done.takes_agent
            and done.agent is None
            and not (when.placed or when.event or when.agent)
        ):
            raise Fault(f'needs an "agent" for {done.action}, since the condition is about nobody')
        return done

    with inside(value, "do"):
        given["do"] = map_actions(given.get("do"), action)
    return Trigger(**given)


def map_actions(written: Any, read: Callable[[Any], Action]) -> tuple[Action, ...]:
    """Calls `read` on each entry of a `do`, which is one mapping or a list of them."""
    if isinstance(written, Mapping):
        return (read(written),)
    items = () if written is None else as_list(written, "an action, or a list of them")
    if len(items) > MAX_ACTIONS:
        raise Fault(f"has {len(items):,} actions, above the limit of {MAX_ACTIONS:,}")
    done = []
    for index, item in enumerate(items):
        with inside(items, index):
            done.append(read(item))
    return tuple(done)


def _check_condition(when: Condition, written: Any) -> None:
    measured = when.within is not None or when.beyond is not None
    if measured != (when.of is not None):
        raise Fault('needs "of" together with "within" or "beyond", as in {within: 5, of: robot1}')
    if when.time is None and not (when.after or when.placed or when.event):
        raise Fault('needs "time", "after", "area", "within", "beyond" or "event"')
    if when.within is not None and when.beyond is not None and when.beyond >= when.within:
        raise Fault('must be less than "within"').under(written, "beyond")
    if when.agent is not None and when.agent == when.of:
        raise Fault('must not be the "agent" itself').under(written, "of")
    if when.count > 1 and not when.event:
        raise Fault('goes with "event"').under(written, "count")


def spawned_by(triggers: Iterable[Trigger]) -> Iterator[AgentSpec]:
    agents = (action.agent for trigger in triggers for action in trigger.do)
    return (agent for agent in agents if agent is not None and not isinstance(agent, str))

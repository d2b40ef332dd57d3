"""Checks that triggers, plugins and expectations refer only to what the scenario has."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from unisim_ros.scenario.parsing.errors import Fault, inside, quoted, suggestion
from unisim_ros.scenario.parsing.names import DEFAULT_PREFIX, split_numbered
from unisim_ros.scenario.schema.actions import Action, lacks_sensor, lacks_wheels
from unisim_ros.scenario.schema.agents import AgentSpec
from unisim_ros.scenario.schema.drivers import COMMANDED
from unisim_ros.scenario.schema.top_level import ScenarioSpec, plugins_of
from unisim_ros.scenario.schema.triggers import EVENTS, Trigger, map_actions, spawned_by
from unisim_ros.scenario.validation.roads import check_lane

# The drivers that an action works on, where not all do.
_DRIVERS = {
    "change_lane": ("lane",),
    "set_speed": ("lane", "route"),
    "brake": ("lane", "route"),
    "command": COMMANDED,
}


class KnownAgents:
    """The agents that triggers may name: a scenario's, and those that are spawned."""

    def __init__(self, scenario: ScenarioSpec, spawned: Iterable[AgentSpec]) -> None:
        self._scenario = scenario
        self._named = {spec.name: spec for spec in (*spawned, *scenario.agents) if spec.name}

    def find(self, name: str) -> AgentSpec:
        if name in self._named:
            return self._named[name]
        scenario, (prefix, number) = self._scenario, split_numbered(name)
        first = len(scenario.agents)
        if prefix == DEFAULT_PREFIX and number < first and not scenario.agents[number].name:
            return scenario.agents[number]
        for crowd in scenario.crowds:
            start = 0 if crowd.agent.name else first
            if prefix == (crowd.agent.name or DEFAULT_PREFIX) and 0 <= number - start < crowd.count:
                return crowd.agent
            first += crowd.count
        advice = suggestion(name, list(self._named)[:1000])
        raise Fault(f"names {quoted(name)}, but there is no such agent{advice}")


def check_triggers(scenario: ScenarioSpec, written: Sequence[Any]) -> None:
    known_agents, earlier = KnownAgents(scenario, spawned_by(scenario.triggers)), set[str]()
    for index, trigger in enumerate(scenario.triggers):
        with inside(written, index):
            check_trigger(trigger, written[index], scenario, known_agents, earlier)
        earlier.update([trigger.name] if trigger.name else [])


def check_trigger(
    trigger: Trigger,
    written: Any,
    scenario: ScenarioSpec,
    known_agents: KnownAgents,
    earlier: set[str],
) -> None:
    """`earlier` are the names of the triggers before it."""
    if trigger.name in earlier:
        raise Fault(f"{quoted(trigger.name)} is already that of a trigger").under(written, "name")
    when = trigger.when
    with inside(written, "when"):
        if when.after and when.after not in earlier:
            cause = f"must name an earlier trigger, got {quoted(when.after)}"
            raise Fault(cause + suggestion(when.after, earlier)).under(written["when"], "after")
        for name in ("agent", "of"):
            if isinstance(agent := getattr(when, name), str):
                with inside(written["when"], name):
                    known_agents.find(agent)
    actions = iter(trigger.do)

    def check(value: Any) -> Action:
        action = next(actions)
        if action.lap_share is not None and scenario.track is None:
            raise Fault('needs a "track" in the scenario').under(value, "lap_share")
        if action.door and action.door not in (doors := [door.name for door in scenario.doors]):
            cause = f"names {quoted(action.door)}, but there is no such door"
            raise Fault(cause + suggestion(action.door, doors)).under(value, "door")
        if action.agent is not None and not isinstance(action.agent, str):
            with inside(value, "agent"):
                check_lane(scenario, action.agent, value["agent"])
        if action.takes_agent and isinstance(name := action.agent or when.agent, str):
            with inside(value, "agent"):
                spec = known_agents.find(name)
            if action.action == "pit_stop" and spec.racer is None:
                raise Fault(f"needs an entrant of a race for pit_stop, and {name} is none")
            if action.sensor and (cause := lacks_sensor(spec, action.sensor)):
                raise Fault(f"is unknown: {name} {cause}").under(value, "sensor")
            if action.action == "slip_wheels" and (cause := lacks_wheels(spec)):
                raise Fault(f"cannot be slip_wheels: {name} {cause}").under(value, "action")
            driver = spec.driver
            if driver not in (drivers := _DRIVERS.get(action.action, (driver,))):
                raise Fault(
                    f"needs the driver {' or '.join(drivers)} for {action.action}, "
                    f"and {name} has {driver}"
                )
        return action

    with inside(written, "do"):
        map_actions(written.get("do"), check)


def check_spawn(scenario: ScenarioSpec, agent: AgentSpec) -> None:
    """Whoever can spawn an agent, as over ROS, must not thereby be able to run code."""
    if agent.plugin and agent.plugin not in plugins_of(scenario):
        raise Fault("must be one that the scenario has, with the same options and rate").under(
            None, "plugin"
        )


def check_scripts(scenario: ScenarioSpec, written: Any) -> None:
    """The triggers, and the events that expectations name."""
    if scenario.triggers:
        with inside(written, "triggers"):
            check_triggers(scenario, written["triggers"])
    known = [*EVENTS, *(trigger.name for trigger in scenario.triggers if trigger.name)]
    for index, expectation in enumerate(scenario.expectations):
        if (event := expectation.event) and event not in known:
            with inside(written, "expectations"), inside(entries := written["expectations"], index):
                cause = f"must be a kind of event or the name of a trigger, got {quoted(event)}"
                raise Fault(cause + suggestion(event, known)).under(entries[index], "event")

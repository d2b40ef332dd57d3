"""Writes a scenario as a person would: without the keys whose values follow from the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import yaml

from unisim_ros.scenario.parsing.errors import ScenarioError
from unisim_ros.scenario.scenario import Scenario
from unisim_ros.scenario.schema.agents import AgentSpec

Data = dict[str, Any]

_WIDTH = 100
_USUAL_AGENT = AgentSpec().to_dict()
_PLACE = ("name", "x", "y")  # which a reader looks for, even where they are 0


def stated_data(scenario: Scenario) -> Data:
    """`to_dict` without the goal tolerances that the scenario leaves to a planner."""
    data = scenario.to_dict()
    for spec, keys in zip(scenario.agents, data["agents"], strict=True):
        if not spec.states_goal_tolerance and spec.goal_tolerance == spec.radius:
            del keys["goal_tolerance"]
    return data


def plain_data(scenario: Scenario) -> Data:
    """Data with few keys that reads as the same scenario, and needs no other file."""
    data = stated_data(scenario)
    for spec, keys in zip(scenario.agents, data["agents"], strict=True):
        _prune_agent(scenario, spec, keys)
    data["walls"] = [wall if wall["closed"] else wall["points"] for wall in data["walls"]]
    data["expectations"] = [_given(keys) for keys in data["expectations"]]

    def is_same() -> bool:
        try:
            return Scenario.from_dict(data, stored=True) == scenario
        except ScenarioError:
            return False

    # Agents have been done one by one, which is faster than reading the whole for each key.
    done = ("version", "agents", "walls", "expectations", "defaults", "map", "zones")
    _prune(data, is_same, {}, kept=done)
    unused = {name for name in done if not data[name] and (name != "agents" or "crowds" in data)}
    return {name: value for name, value in data.items() if name not in unused}


def _given(keys: Data) -> Data:
    return {name: value for name, value in keys.items() if value is not None}


def _prune_agent(scenario: Scenario, spec: AgentSpec, keys: Data) -> None:
    def is_same() -> bool:
        try:
            read = scenario.parse_agent(keys, stored=True)
        except ScenarioError:
            return False
        return read == spec and read.states_goal_tolerance >= spec.states_goal_tolerance

    _prune(keys, is_same, _USUAL_AGENT, kept=tuple(n for n in _PLACE if keys[n] is not None))


def _prune(keys: Data, is_same: Callable[[], bool], usual: Data, kept: tuple[str, ...]) -> None:
    """Deletes each key, at any depth, without which `is_same` still holds."""

    def try_without(names: list[str]) -> None:
        before = dict(keys)
        for name in names:
            del keys[name]
        if names and not is_same():
            keys.clear()
            keys.update(before)

    try_without([n for n, value in keys.items() if n not in kept and value == usual.get(n)])
    count = None
    while count != len(keys):  # since one key's default may depend on whether another is given
        count = len(keys)
        for name in [name for name in keys if name not in kept]:
            try_without([name])
    for name in [name for name in keys if name not in (*kept, "urdf", "options")]:
        for inner in _mappings(keys[name]):
            _prune(inner, is_same, {}, ())


def _mappings(value: Any) -> Iterator[Data]:
    return (item for item in (value if isinstance(value, list) else [value]) if type(item) is dict)


def mappings_with(data: Any, name: str) -> Iterator[Data]:
    """Each mapping, at any depth of a scenario's data, that gives this key a value."""
    if isinstance(data, dict):
        if data.get(name) is not None:
            yield data
        for inner, value in data.items():
            for item in _mappings(value) if inner != "options" else ():
                yield from mappings_with(item, name)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(tuple, _Dumper.represent_list)


def as_yaml(data: Data) -> str:
    """A line for each top-level key, and for each entry of a top-level list."""

    def flow(value: Any, indent: str) -> str:
        text: str = yaml.dump(
            [value], Dumper=_Dumper, default_flow_style=True, sort_keys=False, width=_WIDTH - 20
        )
        return text.strip()[1:-1].replace("\n", f"\n{indent}")

    lines = []
    for name, value in data.items():
        if isinstance(value, list) and value:
            lines += [f"{name}:", *(f"  - {flow(item, '  ')}" for item in value)]
        else:
            lines.append(f"{name}: {flow(value, '')}")
    return "".join(f"{line}\n" for line in lines)

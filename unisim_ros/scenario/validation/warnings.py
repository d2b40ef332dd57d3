"""Warns of values that a run cannot honour, such as a sensor's rate that does not fit `dt`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from unisim_ros.scenario.parsing.errors import warn
from unisim_ros.scenario.schema.agents import SENSOR_KEYS, AgentSpec
from unisim_ros.scenario.schema.top_level import MIN_DT, ScenarioSpec, own_specs, task_takers
from unisim_ros.scenario.schema.triggers import spawned_by
from unisim_ros.scenario.schema.urdf.equipment import equipment_of

TOLERANCE = 0.01  # so that `dt: 0.0333` gives 30 Hz
MAX_WARNINGS = 10

Period = Callable[[float, float], float]
"""The period that results from a wanted period and a `dt`, all in seconds."""


def _sensor_period(wanted: float, dt: float) -> float:
    """On average: a sensor that is late catches up."""
    return max(wanted, dt)


def _plugin_period(wanted: float, dt: float) -> float:
    return max(round(wanted / dt), 1) * dt


def _trigger_period(wanted: float, dt: float) -> float:
    return math.ceil(wanted / dt * (1 - 1e-15)) * dt


def warn_of_scenario(scenario: ScenarioSpec) -> None:
    crowds = (crowd.agent for crowd in scenario.crowds if crowd.count)
    specs = [*scenario.agents, *crowds, *spawned_by(scenario.triggers)]
    messages = [*_of_agents(specs, scenario.dt), *islice(_of_triggers(scenario), MAX_WARNINGS)]
    messages += islice(_of_zones(scenario), MAX_WARNINGS)
    if scenario.tasks and specs and not any(map(task_takers(scenario), own_specs(scenario))):
        messages.insert(
            0, 'no agent takes the tasks; give some "driver: fleet" or "takes_tasks: true"'
        )
    for message in messages[:MAX_WARNINGS]:
        warn(f"{scenario.source}: {message}")


def warn_of_agent(spec: AgentSpec, dt: float, source: str) -> None:
    for message in _of_agents([spec], dt):
        warn(f"{source}: {message}")


def _of_agents(specs: list[AgentSpec], dt: float) -> Iterator[str]:
    yield from islice(_of_urdfs(specs), MAX_WARNINGS)
    rates = {k: {each.rate for spec in specs for each in spec.sensors(k)} for k in SENSOR_KEYS}
    rates["odometry"] = {spec.odometry.rate for spec in specs}
    plugins = {spec.plugin.rate for spec in specs if spec.plugin and spec.plugin.rate}
    for kind, asked in rates.items():
        stated = asked - {math.inf}
        yield from islice(_of_rates(f"{kind}.rate", stated, dt, _sensor_period), MAX_WARNINGS)
    yield from islice(_of_rates("plugin.rate", plugins, dt, _plugin_period), MAX_WARNINGS)
    yield from islice(dict.fromkeys(filter(None, map(_of_command, specs))), MAX_WARNINGS)
    yield from _of_angles("theta", {spec.theta for spec in specs})
    for kind in SENSOR_KEYS:
        yield from _of_angles(f"{kind}.theta", {e.theta for s in specs for e in s.sensors(kind)})


def _of_angles(key: str, angles: Iterable[float]) -> Iterator[str]:
    for angle in sorted(each for each in angles if 0 < abs(each) <= 360 and each % 15 == 0):
        yield f"{key} {angle:g} is read as radians; for degrees, write {math.radians(angle):.4f}"


def _of_zones(scenario: ScenarioSpec) -> Iterator[str]:
    for number, zone in enumerate(scenario.zones):
        yield from _of_angles(f"{zone.title(number)}: direction", [zone.direction or 0.0])
        if zone.mask is not None and zone.mask.grid.max() <= 0:
            yield (
                f"{zone.title(number)} has no effect, since all cells of its mask are free or "
                'unknown; paint it fully opaque, and give "mode: scale" in its file to keep greys'
            )


def _of_urdfs(specs: list[AgentSpec]) -> Iterator[str]:
    for urdf, spec in {spec.urdf: spec for spec in specs if spec.urdf}.items():
        equipment = equipment_of(AgentSpec, urdf)
        scanned = {lidar.frame for lidar in spec.sensors("lidar")}
        missed = equipment.left_out + [
            f"{title} (lidar: {{frame: {frame}}} gives its level ring)"
            for frame, title in equipment.rings.items()
            if frame not in scanned
        ]
        if missed:
            more = f"; and {len(missed) - MAX_WARNINGS} more" if missed[MAX_WARNINGS:] else ""
            yield f"{urdf.source}: not simulated: {'; '.join(missed[:MAX_WARNINGS])}{more}"
        bare = not any(link.first("collision") for link in urdf.tree.links.values())
        if bare and spec.radius == AgentSpec.radius:
            yield (
                f"{urdf.source}: has no collision shapes, so its body is a disc of radius "
                f'{spec.radius:g} m; give a "footprint" or another "radius"'
            )


def _of_command(spec: AgentSpec) -> str:
    drawn = {each.key for each in spec.randomize}
    for key, asked in zip(("max_speed", "max_ang_vel"), spec.command or ()):
        if abs(asked) > (limit := getattr(spec, key)) and key not in drawn:
            return f"command asks for {abs(asked):g}, and gets {limit:g}, which is {key}"
    return ""


def _of_rates(key: str, rates: Iterable[float], dt: float, period: Period) -> Iterator[str]:
    for rate in sorted(rates, reverse=True):
        if not _fits(1 / rate, dt, period):
            given = f"{1 / period(1 / rate, dt):.4g} Hz"
            yield f"{key} {rate:g} gives {given} with dt {dt:g}; {_remedy(1 / rate, dt, period)}"


def _of_triggers(scenario: ScenarioSpec) -> Iterator[str]:
    dt = scenario.dt
    for number, trigger in enumerate(scenario.triggers):
        if (every := trigger.every) and not _fits(every, dt, _trigger_period):
            given = f"every {every:g} gives {_trigger_period(every, dt):.4g} s with dt {dt:g}"
            yield f"{trigger.title(number)}: {given}; {_remedy(every, dt, _trigger_period)}"


def _fits(wanted: float, dt: float, period: Period) -> bool:
    return math.isclose(period(wanted, dt), wanted, rel_tol=TOLERANCE)


def _remedy(wanted: float, dt: float, period: Period) -> str:
    """The longest step below `dt` that divides the period, and still does so when rounded."""
    parts = math.ceil(wanted / dt)
    while (shorter := float(f"{wanted / parts:.4g}")) >= MIN_DT:
        if _fits(wanted, shorter, period):
            return f"dt: {shorter:g} would give what it asks for"
        parts += 1
    return "no dt can give what it asks for"

"""The feature `race`: vehicle dynamics, racers and laps."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.columns import DTYPES, Table
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.inputs import Teleport
from unisim_ros.engine.racing import terrain
from unisim_ros.engine.racing.course import Course
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.feature import Feature, Launches
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import AgentSpec, Scenario
from unisim_ros.scenario.parsing.keys import keys_of
from unisim_ros.scenario.schema import racing

Tyres = layout.enum("Tyres")

DECISION_SECONDS = 0.1
MARKS = ("race.earliest_mark", "race.earlier_mark", "race.mark")
NOMINAL_GRIP = 0.6  # by which an entrant without dynamics plans

_FORCES = [name for name in keys_of(racing.Dynamics) if name != "tyres"]
_DRIVER_KEYS = list(keys_of(racing.Racer))
_CHANGING = [f.name for s in ("RaceCommands", "RaceState") for f in layout.fields(s, "race.")]
_LARGEST = 1e30


def rules(scenario: Scenario) -> racing.Race:
    return scenario.race or racing.Race()


def mark_steps(scenario: Scenario) -> int:
    return scenario.steps_in(layout.CONSTANTS["MARK_SECONDS"])


def _constants(spec: AgentSpec) -> dict[str, float]:
    size = racing.size_of(spec.footprint, spec.radius)
    nominal = racing.sized(racing.Dynamics(grip=NOMINAL_GRIP), size)
    forces = spec.dynamics or (nominal if spec.racer else dataclasses.replace(nominal, mass=0))
    return {
        "entrant": spec.racer is not None,
        "tyres": Tyres[spec.dynamics.tyres.upper()] if spec.dynamics else Tyres.NO_TYRES,
        "half_length": max((abs(x) for x, _ in spec.footprint or ()), default=0.0),
        "half_width": size if spec.footprint else 0.0,
        **{name: getattr(forces, name) for name in _FORCES},
        **{name: getattr(spec.racer or racing.Racer(), name) or 0.0 for name in _DRIVER_KEYS},
    }


def _has_entrants(agents: Agents) -> bool:
    return any(spec.racer is not None for spec in agents.specs.specs)


class Race(Feature):
    group = "race"
    requires = ("motion", "road")
    parameters = {  # noqa: RUF012
        **{f"dynamics.{name}": f"race.{name}" for name in _FORCES},
        **{f"racer.{name}": f"race.{name}" for name in _DRIVER_KEYS},
    }

    def needed(self, scenario: Scenario, specs: Sequence[AgentSpec]) -> bool:
        racers = any(spec.racer is not None for spec in specs)
        if racers and not (scenario.track and scenario.track.closed):
            raise InputError("a racer needs a scenario with a closed track")
        return racers or any(spec.dynamics is not None for spec in specs)

    def constants(self, scene: Scene, specs: Sequence[AgentSpec]) -> Table:
        rows = [_constants(spec) for spec in specs]
        return {
            f"race.{name}": np.array([row[name] for row in rows], DTYPES[f"race.{name}"])
            for name in rows[0]
        }

    def start(self, scene: Scene, table: Table) -> Table:
        if not table["race.entrant"].any():
            return {}
        course, along = scene.shared(Course), table["road.along"]
        # All but those who start on the line itself have yet to reach it.
        progress = np.where(along <= course.width, along, along - course.line.length)
        return {
            **dict.fromkeys(("race.farthest", *MARKS), progress),
            **_placed_on_track(course, table, progress),
        }

    def load(self, agents: Agents, memory: Memory) -> None:
        scenario = agents.scene.scenario
        zones, corners = terrain.packed(scenario.terrain)
        memory.load("race.zones", zones)
        memory.load("race.corners", corners)
        memory.set("race.", zone_count=len(zones))
        if not _has_entrants(agents):
            return
        course = agents.scene.shared(Course)
        memory.load("race.guide", course.guide)
        memory.load("race.stretches", course.stretches)
        memory.set(
            "race.",
            laps=rules(scenario).laps,
            decision_steps=max(int(DECISION_SECONDS / scenario.dt + 1e-9), 1),
            mark_steps=mark_steps(scenario),
            any_bridge=bool(course.stretches["height"].any()),
            width=course.width,
        )

    def check(self, agents: Agents, table: Table) -> None:
        for name in _CHANGING:
            column = table[name]
            low, high = (0, 2**60) if column.dtype.kind == "i" else (-_LARGEST, _LARGEST)
            if not ((column >= low) & (column <= high)).all():
                raise ValueError(f"{name} holds NaN, or a number out of range")
        if table["race.pit"][table["race.entrant"] == 0].any():
            raise ValueError("an agent that is not in the race is at a pit stop")

    def drive(self, agents: Agents) -> Launches:
        return (Launch("drive_racers"),) if _has_entrants(agents) else ()

    def move(self, agents: Agents) -> Launches:
        return (Launch("move_vehicles"),) if agents.in_use("race.tyres").any() else ()

    def settle(self, agents: Agents) -> Launches:
        return Launch("meter_energy"), *([Launch("time_laps")] if _has_entrants(agents) else ())

    def on_teleport(self, world: World, indices: Ints, change: Teleport) -> None:
        """An entrant is taken to have gone the shorter way round."""
        world.write(indices, **{"race.acceleration": 0.0})
        if world.agents.spec(change.id).racer is None:
            return
        names = (
            "road.along",
            "road.offset",
            "motion.z",
            "race.entrant",
            "race.lift",
            "race.progress",
        )
        table = {name: world.read_at(name, indices) for name in (*names, *MARKS)}
        course, along, before = (
            world.scene.shared(Course),
            table["road.along"],
            table["race.progress"],
        )
        progress = along + course.line.length * np.round((before - along) / course.line.length)
        table["motion.z"] -= table["race.lift"]
        seated = _placed_on_track(course, table, progress)
        if change.z is not None:
            del seated["motion.z"]
        marks = {name: table[name] + (progress - before) for name in MARKS}
        world.write(indices, **seated, **marks, **{"race.farthest": progress, "race.idle": 0.0})


def _placed_on_track(course: Course, table: Table, progress: Floats) -> Table:
    """The columns of entrants that have just been put where they are."""
    along = table["road.along"]
    lift = course.height_at(along) * table["race.entrant"]
    return {
        "race.progress": progress,
        "race.detour": np.where(course.holds(along, table["road.offset"]), -1.0, 0.0),
        "race.pace": np.full(len(along), -1.0),
        "race.lift": lift,
        "motion.z": table["motion.z"] + lift,
    }

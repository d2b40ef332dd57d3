"""Gathers columns into what `Simulation` shows of a world. Nothing here changes the world."""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.enums import EncounterFlag, EventKind
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device import events
from unisim_ros.engine.models.state import spatial_columns
from unisim_ros.engine.results import AgentOrders, State, StepResult, parts_of
from unisim_ros.engine.step import measurements
from unisim_ros.engine.world import initial_state
from unisim_ros.engine.world.late_commands import COMMAND_COLUMNS
from unisim_ros.engine.world.world import World

_EVENT_KINDS = {kind.name.lower(): int(kind) for kind in EventKind}
_HASHED = ("x", "y", "theta", "v", "omega", "lateral")
_SHOWN = (*_HASHED, "goal_x", "goal_y")


def state(world: World) -> State:
    agents = world.agents
    spatial = spatial_columns(agents)
    table = world.read_table((*_SHOWN, *spatial))
    shown = {name.rpartition(".")[2]: column for name, column in table.items()}
    if not spatial:
        shown["z"] = _for_each_world(agents.z, table["x"].shape)
    return State(id=agents.ids, **shown)


def _for_each_world(values: Floats, shape: tuple[int, ...]) -> Floats:
    """`np.broadcast_to`, which takes as long as a small step."""
    strides = (0, values.itemsize)[-len(shape) :]
    return np.ndarray(shape, values.dtype, values.data, strides=strides)


def device_state(world: World) -> dict[str, Any]:
    spatial = [name for name in _feature_state(world) if name.startswith("motion.")]
    return {name.rpartition(".")[2]: world.device_view(name) for name in (*_SHOWN, *spatial)}


def device_events(world: World, result: StepResult, kind: str) -> Any:
    if not isinstance(kind, str) or kind not in _EVENT_KINDS:
        raise InputError(f"kind must be one of {', '.join(_EVENT_KINDS)}, got {kind!r}")
    if not isinstance(result, StepResult):
        raise InputError(f"result must come from step, got {type(result).__name__}")
    marks = events.marked(world.memory, parts_of(result), [_EVENT_KINDS[kind]], world.agents.ids)
    return world.backend.view(marks, world.shape[world.batch.single :], np.dtype(bool))


def live_commands(world: World) -> Floats:
    live = world.read("command_until") > world.age
    if world.agents.has("motion"):
        live &= world.read("motion.raw") == 0
    twists = np.stack([world.read(name) for name in COMMAND_COLUMNS[:2]], axis=-1)
    return world.batch.squeeze(np.where(live[..., None], twists, np.nan))


def orders(world: World, indices: Ints) -> AgentOrders:
    """Of the one agent at these flat indices."""

    def own(name: str) -> Any:
        return world.read_at(name, indices).item()

    found = AgentOrders(commanded=own("command_until") > world.age)
    if world.agents.has("race"):
        found = found._replace(pit=own("race.pit"))
    if world.agents.has("road"):
        found = found._replace(pause=own("road.pause"), reached=own("road.reached"))
        found = found._replace(speed=own("road.speed") if own("road.has_speed") else None)
    return found


def suggestions(world: World, *measured: Any) -> Floats:
    """`measured` are the arguments of `Simulation.suggest_late`, if any."""
    stepper = world.stepper
    if not measured:
        return _by_world(world, measurements.suggest(stepper))
    unstated = world.agents.latency_unstated
    return _by_world(world, measurements.suggest_late(stepper, unstated, *measured))


def proximity(world: World, reach: float) -> np.recarray:
    found = measurements.proximity(world.stepper, checks.number(reach, "reach", 0))
    for name in ("nearest", "threat"):
        found[name] = world.batch.own_ids(found[name])
    found = _by_world(world, found)
    ids = np.broadcast_to(world.agents.ids, found.shape)
    columns = [ids, *(found[name] for name in found.dtype.names or ())]
    return np.rec.fromarrays(columns, dtype=[("id", "i8"), *found.dtype.descr])


def clearance(world: World, reach: float) -> Floats:
    found = measurements.proximity(world.stepper, checks.number(reach, "reach", 0), True)
    return _by_world(world, found["clearance"])


def touching(world: World, index: int) -> Ints:
    batch, rows = world.batch, world.stepper.encounters()
    rows = rows[rows[:, 2] >> EncounterFlag.TOUCHING & 1 == 1]
    return batch.own_ids(rows[rows[:, 1] >> batch.id_bits == index, :2])


def checksum(world: World, shown: State, index: int | None) -> str:
    """`shown` is the world's `state`. With an `index`, it is of that world of the batch alone."""
    columns = [getattr(shown, name) for name in _HASHED]
    columns += [world.read(name) for name in _feature_state(world)]
    digest = hashlib.sha256(world.steps.to_bytes(8, "little"))
    digest.update(shown.id.tobytes())
    for column in columns:
        own = column if index is None else column.reshape(world.shape)[index]
        digest.update(own + 0)  # which turns -0.0 into 0.0
    return digest.hexdigest()[:32]


def _feature_state(world: World) -> tuple[str, ...]:
    groups = frozenset(feature.group for feature in world.agents.features if feature.hashed)
    return initial_state.of_features(groups, "State")


def _by_world(world: World, rows: NDArray[Any]) -> NDArray[Any]:
    return world.batch.squeeze(rows.reshape(*world.shape, *rows.shape[1:]))

"""Checks callers' commands and desired velocities, and writes them to the agents' columns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import DeviceArray
from unisim_ros.engine import inputs
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.enums import NEVER
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.device.transfers import received
from unisim_ros.engine.world.late_commands import COMMAND_COLUMNS, send
from unisim_ros.engine.world.world import World

Actions = ArrayLike | Mapping[Any, ArrayLike]


def floats(values: Any, name: str) -> Any:
    """`checks.floats`, but an array on the GPU stays there."""
    return values if type(values) is DeviceArray else checks.floats(values, name)


def acts(world: World, actions: Actions, kept: bool) -> list[Any]:
    """The inputs for each model's own actions. All are checked before any is applied.

    Inputs that will be `kept` get copies, since the caller may reuse the array.
    """
    parts = _read(world, _read_actions, actions, kept)
    if world.agents.has("motion"):
        return [inputs.Act(ids, rows) for ids, rows in parts]
    return [inputs.Command(ids, *_components(rows)) for ids, rows in parts]


def twists(world: World, given: Actions, kept: bool) -> list[inputs.Command]:
    parts = _read(world, _read_twists, given, kept)
    return [inputs.Command(ids, *_components(rows)) for ids, rows in parts]


def desires(world: World, given: Actions, kept: bool) -> list[inputs.Desire]:
    parts = _read(world, partial(_read_twists, widest=2), given, kept)
    return [inputs.Desire(ids, *_components(rows)) for ids, rows in parts]


def _read(world: World, read: Callable[[World, Any], Any], given: Actions, kept: bool) -> list[Any]:
    """The ids and rows of each input to make."""
    parts = [read(world, part) for part in _in_parts(world, given)]
    return [(ids, _column_major(np.asarray(rows))) for ids, rows in parts] if kept else parts


def _column_major(rows: NDArray[Any]) -> NDArray[Any]:
    """A copy in which each component's values lie together, as they do in the columns."""
    axes = range(rows.ndim)
    return rows.transpose(-1, *axes[:-1]).copy().transpose(*axes[1:], 0)


def _components(rows: Any) -> list[Any]:
    return [rows[..., k] for k in range(rows.shape[-1])]


def _in_parts(world: World, actions: Actions) -> list[Any]:
    """Takes in other libraries' arrays. Each agent's array on the GPU becomes a part of its own."""
    if type(actions) is np.ndarray or not isinstance(actions, Mapping):
        return [received(world.backend, actions, "actions")]
    rows = {agent: received(world.backend, row, "actions") for agent, row in actions.items()}
    apart = [{agent: row} for agent, row in rows.items() if type(row) is DeviceArray]
    rest = {agent: row for agent, row in rows.items() if type(row) is not DeviceArray}
    return [rest, *apart] if rest or not apart else apart


def _alone_on_device(actions: Any) -> bool:
    return len(actions) == 1 and type(next(iter(actions.values()))) is DeviceArray


def _read_actions(world: World, actions: Actions) -> tuple[Ints, Floats]:
    """The ids, and their actions padded to the widest. By name, a row may be its model's."""
    width = world.agents.action_width
    form = "a (v, omega)" if not world.agents.has("motion") else f"an action of {width} numbers"
    if type(actions) is np.ndarray or not isinstance(actions, Mapping):
        return _read_rows(world, actions, (width,), "actions", form)
    if _alone_on_device(actions):
        (index,) = world.agents.index_of(world.agents.ids_of(list(actions)))
        widths = {int(world.agents.action_widths[index]), width}
        return _read_rows(world, actions, tuple(widths), "actions", form)
    if world.agents.has("motion"):
        ids = world.agents.ids_of(list(actions))
        own = world.agents.action_widths[world.agents.index_of(ids)]
        actions = {
            id: _widened(row, {int(least), width}, f"the action for {world.agents.name_of(id)}")
            for id, row, least in zip(ids.tolist(), actions.values(), own)
        }
    return _read_rows(world, actions, (width,), "actions", form)


def _read_twists(world: World, twists: Actions, widest: int = 4) -> tuple[Ints, Floats]:
    form = "a (v, omega)" if widest == 2 else "a (v, omega, lateral, vertical), or its start,"
    if isinstance(twists, Mapping) and widest > 2 and not _alone_on_device(twists):
        twists = {k: _widened(row, {2, 3, 4}, f"the twist for {k}") for k, row in twists.items()}
    return _read_rows(world, twists, (2, 3, 4)[: widest - 1], "actions", form)


def _widened(row: ArrayLike, widths: set[int], name: str) -> Floats:
    given = checks.floats(row, name)
    if not given.ndim or given.shape[-1] not in widths:
        counts = " or ".join(map(str, sorted(widths)))
        raise InputError(f"{name} must have {counts} numbers, got shape {given.shape}")
    return np.concatenate((given, np.zeros((*given.shape[:-1], max(widths) - given.shape[-1]))), -1)


def _read_rows(
    world: World, given: Any, widths: tuple[int, ...], name: str, form: str
) -> tuple[Ints, Floats]:
    ids, batch = world.agents.ids, world.batch
    by_agent = type(given) is not np.ndarray and isinstance(given, Mapping)
    if by_agent and _alone_on_device(given):
        ids, (row,) = world.agents.ids_of(list(given)), given.values()
        given = row.with_axis(max(row.ndim - 1, 0))
    elif by_agent:
        ids = world.agents.ids_of(list(given))
        rows = [checks.floats(row, name) for row in given.values()] if not batch.single else []
        if any(row.ndim == 2 for row in rows):  # some differ by world
            shape = batch.count, widths[-1]
            if any(row.shape not in (shape, shape[1:]) for row in rows):
                raise InputError(f"each of {name} must have the shape {shape[1:]} or {shape}")
            return ids, np.stack([np.broadcast_to(row, shape) for row in rows], axis=1)
        given = list(given.values())
    table = floats(given, name)
    if not len(ids) and 0 in table.shape:
        return ids, np.empty((0, widths[0]))
    shapes = [(len(ids),), *([] if batch.single else [(batch.count, len(ids))])]
    if table.shape[:-1] not in shapes or table.shape[-1] not in widths:
        worlds = "" if batch.single else f" in each of {batch.count} worlds"
        raise InputError(
            f"{name} must be {form} for each of {len(ids)} agents{worlds}, got shape {table.shape}"
        )
    return ids, table


def write_command(world: World, ids: ArrayLike, command: Mapping[str, Any], raw: bool) -> None:
    """Writes up to four components, each an array or None, by the name for its errors."""
    given = {name: values for name, values in command.items() if values is not None}
    indices, values = _addressed(world, ids, given, "action" if raw else "velocity")
    columns: dict[str, Any] = {"command_until": _until(world)}
    columns |= dict(zip(COMMAND_COLUMNS, [*(values.get(name, 0.0) for name in command), 0.0, 0.0]))
    if world.agents.has("motion"):
        columns["motion.raw"] = raw
    else:
        del columns[COMMAND_COLUMNS[2]], columns[COMMAND_COLUMNS[3]]
    send(world, indices, columns)


def write_desire(world: World, ids: ArrayLike, v: ArrayLike, omega: ArrayLike) -> None:
    indices, values = _addressed(world, ids, {"v": v, "omega": omega}, "velocity")
    world.write(
        indices, desired_v=values["v"], desired_omega=values["omega"], desired_until=_until(world)
    )


def _until(world: World) -> int:
    if not (timeout := world.counts.command_timeout):
        return NEVER
    return world.age + max(math.ceil(timeout / world.scene.scenario.dt - 1e-9), 1)


def _addressed(
    world: World, given_ids: ArrayLike, given: Mapping[str, Any], what: str
) -> tuple[Ints | None, Table]:
    """Checks ids and values. Returns distinct flat indices (None for all), and flat values."""
    ids, agents, worlds = checks.id_array(given_ids), world.agents, world.batch.count
    # The host must see a command that may have to wait, or that may name an agent twice.
    read = (
        checks.floats if len(world.lists["faults"]) or len(world.lists["late_commands"]) else floats
    )
    everyone = ids is agents.ids or (
        ids.shape == agents.ids.shape and bool((ids == agents.ids).all())
    )
    if not everyone and ids.ndim == 1 and not (ids[1:] > ids[:-1]).all():
        read = checks.floats
    values = {name: read(array, name) for name, array in given.items()}
    shapes = [ids.shape, *([] if world.batch.single else [(worlds, *ids.shape)])]
    if ids.ndim != 1 or any(array.shape not in shapes for array in values.values()):
        names, got = ["ids", *values], [str(a.shape) for a in (ids, *values.values())]
        raise InputError(
            f"{', '.join(names[:-1])} and {names[-1]} must be equally long, "
            f"got shapes {', '.join(got[:-1])} and {got[-1]}"
        )
    indices = None if everyone else agents.index_of(ids)
    for array in values.values():
        if type(array) is not DeviceArray and np.count_nonzero(np.isfinite(array)) < array.size:
            name = agents.name_of(ids[np.nonzero(~np.isfinite(array))[-1][0]])
            raise InputError(f"the {what} for {name} holds NaN or infinity")
    if indices is not None and len(indices) > 1 and not (indices[1:] > indices[:-1]).all():
        indices, last = np.unique(indices[::-1], return_index=True)
        values = {name: array[..., ::-1][..., last] for name, array in values.items()}
    spread = {name: _spread(array, worlds) for name, array in values.items()}
    return indices if indices is None or worlds == 1 else world.flat_indices(indices), spread


def _spread(values: Any, worlds: int) -> Any:
    """As `World.write` takes them, for the same agents in each world."""
    if type(values) is DeviceArray:
        return values if values.ndim == 2 else values.with_axis(0, worlds)
    return values.reshape(-1) if values.ndim == 2 or worlds == 1 else np.tile(values, worlds)

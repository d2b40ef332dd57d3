"""The handlers of the inputs of triggers and plugins. They run no script, so they can replay."""

from __future__ import annotations

from typing import Any

import numpy as np

from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.enums import NEVER, NOBODY, EventKind
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.scripts import inputs
from unisim_ros.engine.scripts.trigger_state import (
    TriggerState,
    plugin_failures,
    trigger_state,
)
from unisim_ros.engine.world import late_commands
from unisim_ros.engine.world.event_log import PendingEvent
from unisim_ros.engine.world.world import World
from unisim_ros.scenario.schema.triggers import MAX_TRIGGERS

MOST_STEPS = NEVER // 2


def _columns(world: World, worlds: Any, **others: Any) -> list[Ints]:
    """Checks `worlds` and other arrays of the same length, and returns them as integers."""
    columns = [
        checks.id_array(values, name) for name, values in {"worlds": worlds, **others}.items()
    ]
    if any(column.shape != (columns[0].size,) for column in columns):
        raise InputError(f"{' and '.join([*others, 'worlds'])} must be lists of equal length")
    world.batch.indices(columns[0])
    return columns


def _state_of(world: World, trigger: Any) -> TriggerState:
    """One trigger's state, with an entry per world."""
    number = checks.whole(trigger, "trigger", 0, MAX_TRIGGERS - 1)
    return TriggerState(*(table[:, number] for table in trigger_state(world, number + 1)))


def apply_tally(change: inputs.Tally, world: World) -> None:
    worlds, counts = _columns(world, change.worlds, counts=change.counts)
    _state_of(world, change.trigger).seen[worlds] += counts


def apply_cue(change: inputs.Cue, world: World) -> None:
    worlds, who = _columns(world, change.worlds, who=change.who)
    delay = checks.whole(change.delay, "delay", 0, MOST_STEPS)
    pause = NEVER if change.pause is None else checks.whole(change.pause, "pause", 1, MOST_STEPS)
    state, now = _state_of(world, change.trigger), world.episode_steps[worlds]
    state.seen[worlds], state.who[worlds] = 0, who
    state.due[worlds], state.ready[worlds] = now + delay + 1, np.minimum(now + pause, NEVER)


def apply_rearm(change: inputs.Rearm, world: World) -> None:
    (worlds,) = _columns(world, change.worlds)
    _state_of(world, change.trigger).ready[worlds] = 0


def apply_fire(change: inputs.Fire, world: World) -> None:
    (worlds,) = _columns(world, change.worlds)
    state = _state_of(world, change.trigger)
    who = np.where(world.agents.contains(state.who[worlds]), state.who[worlds], NOBODY)
    _add_events(world, EventKind.TRIGGER, change.trigger, who, worlds)
    state.due[worlds] = 0
    state.fired[worlds] += 1


def apply_action_refusal(change: inputs.ActionRefusal, world: World) -> None:
    _columns(world, change.worlds)
    checks.whole(change.trigger, "trigger", 0, MAX_TRIGGERS - 1)


def apply_steer(change: inputs.Steer, world: World) -> None:
    worlds, ids = _columns(world, change.worlds, ids=change.ids)
    rows, raw = checks.floats(change.rows, "rows"), checks.flag(change.raw, "raw")
    if (
        rows.ndim != 2
        or len(rows) != len(ids)
        or not 2 <= rows.shape[1] <= len(late_commands.COMMAND_COLUMNS)
    ):
        raise InputError(f"rows must be 2 to 4 numbers for each id, got shape {rows.shape}")
    if not np.isfinite(rows).all():
        raise InputError("rows holds NaN or infinity")
    until: Any = NEVER
    if change.period is not None:
        until = period_ends(world, checks.whole(change.period, "period", 1, MOST_STEPS))[worlds]
    _command(world, ids, worlds, rows, raw, until)


def apply_plugin_failure(change: inputs.PluginFailure, world: World) -> None:
    worlds, ids = _columns(world, change.worlds, ids=change.ids)
    plugin = checks.whole(change.plugin, "plugin")
    world.agents.index_of(ids)
    plugin_failures(world, plugin + 1)[worlds, plugin] = 1
    _command(world, ids, worlds, np.zeros((len(ids), 2)), False, NEVER)
    _add_events(world, EventKind.PLUGIN_FAILED, plugin, ids, worlds)


def period_ends(world: World, period: int) -> Ints:
    """For each world, the age at which its step count is next a multiple of `period`."""
    return world.age + period - world.episode_steps % period


def _command(world: World, ids: Ints, worlds: Ints, rows: Any, raw: bool, until: Any) -> None:
    indices = worlds * len(world.agents) + world.agents.index_of(ids)
    if not (indices[1:] > indices[:-1]).all():
        raise InputError("the pairs of worlds and ids must be in order, each once")
    has_motion = world.agents.has("motion")
    columns: dict[str, Any] = {"motion.raw": raw} if has_motion else {}
    columns |= zip(late_commands.COMMAND_COLUMNS[: 4 if has_motion else 2], [*rows.T, 0.0, 0.0])
    late_commands.send(world, indices, {**columns, "command_until": until})


def _add_events(world: World, kind: int, value: int, ids: Ints, worlds: Ints) -> None:
    x, y, there = np.zeros(len(ids)), np.zeros(len(ids)), ids != NOBODY
    if there.any():
        indices = worlds[there], world.agents.index_of(ids[there])
        x[there], y[there] = world.read("x")[indices], world.read("y")[indices]
    rows = zip(ids.tolist(), x.tolist(), y.tolist(), worlds.tolist())
    world.pending_events += [
        PendingEvent(a, NOBODY, x, y, int(kind), float(value), k) for a, x, y, k in rows
    ]

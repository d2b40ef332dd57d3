"""Calls a scenario's plugins, and turns what they answer into inputs."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.scripts.handlers import MOST_STEPS, period_ends
from unisim_ros.engine.scripts.host import ScriptHost
from unisim_ros.engine.scripts.inputs import PluginFailure, Steer
from unisim_ros.engine.scripts.loading import PluginError, controller_class, described, failure
from unisim_ros.engine.scripts.trigger_state import plugin_failures
from unisim_ros.engine.scripts.view import View
from unisim_ros.engine.world.late_commands import COMMAND_COLUMNS
from unisim_ros.engine.world.world import World
from unisim_ros.scenario.schema.plugins import Plugin
from unisim_ros.scenario.schema.top_level import plugins_of

MOST_NAMED = 5


class Plugins:
    """`report_failure` gets the text of each failure."""

    def __init__(
        self, sim: ScriptHost, world: World, report_failure: Callable[[str], None]
    ) -> None:
        self._sim, self._world, self._report_failure = sim, world, report_failure
        self._plugins = plugins_of(sim.scenario)
        self._controllers: dict[int, Any] = {}
        self._indices: dict[int, Ints] = {}  # of each plugin's agents
        self._periods: dict[int, int] = {}  # of those plugins, in steps
        self._agents: object = None
        self._batch = world.batch

    def prepare(self) -> None:
        """Raises `PluginError` for a plugin that cannot be made."""
        for number in range(len(self._plugins)):
            self._controller(number)

    def steps_to_wait(self) -> int | None:
        if not self._groups():
            return None
        now, failed = self._world.episode_steps, self._failed()
        waits = [
            period - int((working % period).max())
            for number, period in self._periods.items()
            if len(working := now[failed[:, number] == 0])
        ]
        return min(waits, default=None)

    def act(self) -> None:
        """Calls the plugins that are due. They change only commands, so all see one state."""
        world = self._world
        if not self._groups():
            return
        if world.batch is not self._batch:  # it has been reset or restored
            self._batch, self._controllers = world.batch, {}
        until, failed = world.read("command_until"), self._failed()
        for number, indices in self._indices.items():
            # An answer lasts until the next is due, unless another command has replaced it.
            ends = period_ends(world, self._periods[number])
            if np.count_nonzero(replaced := until.take(indices, axis=1) != ends[:, None]):
                (due,) = (replaced.any(axis=1) & (failed[:, number] == 0)).nonzero()
                if len(due):
                    self._call(number, due, indices)

    def _groups(self) -> dict[int, Ints]:
        if (agents := self._world.agents) is not self._agents:
            self._agents, self._indices = agents, {}
            if self._plugins:
                number = {plugin: k for k, plugin in enumerate(self._plugins)}
                numbers = np.array(
                    [
                        number.get(spec.plugin, -1)
                        if spec.plugin and spec.driver == "plugin"
                        else -1
                        for spec in agents.specs.specs
                    ],
                    np.int64,
                )[agents.spec_rows]
                used = np.unique(numbers[numbers >= 0]).tolist()
                self._indices = {k: np.flatnonzero(numbers == k) for k in used}
            self._periods = {number: self._period(number) for number in self._indices}
        return self._indices

    def _failed(self) -> Ints:
        return plugin_failures(self._world, len(self._plugins))

    def _period(self, number: int) -> int:
        rate = self._plugins[number].rate
        return 1 if rate is None else min(max(round(1 / rate / self._sim.dt), 1), MOST_STEPS)

    def _controller(self, number: int) -> Any:
        if number not in self._controllers:
            plugin = self._plugins[number]
            made = controller_class(self._sim.scenario, plugin)
            try:
                self._controllers[number] = made(**json.loads(plugin.options))
            except (Exception, SystemExit) as error:
                raise failure(plugin, f"cannot be made: {described(error)}") from error
        return self._controllers[number]

    def _call(self, number: int, worlds: Ints, indices: Ints) -> None:
        sim, plugin, period = self._sim, self._plugins[number], self._periods[number]
        ids = sim.agents.ids[indices]
        try:
            controller = self._controller(number)
            raw = bool(getattr(controller, "raw", False))
            view = View(sim, self._world, worlds, indices, period * sim.dt)
            least = int(sim.agents.action_widths[indices].max()) if raw else 2
            rows = _answer(plugin, controller, view, least)
        except PluginError as error:
            self._fail(number, ids, worlds, error)
            return
        if np.isfinite(rows).all():
            sim.apply(Steer(*_pairs(ids, worlds), rows, raw, period))
            return
        rows = rows.reshape(len(worlds), len(ids), -1)
        finite: Any = np.isfinite(rows).all(axis=2)
        if (sound := finite.all(axis=1)).any():
            kept = rows[sound].reshape(-1, rows.shape[2])
            sim.apply(Steer(*_pairs(ids, worlds[sound]), kept, raw, period))
        name = sim.agents.name_of(ids[np.nonzero(~finite)[1][0]])
        cause = failure(plugin, f"returned NaN or infinity for {name}")
        self._fail(number, ids, worlds[~sound], cause)

    def _fail(self, number: int, ids: Ints, worlds: Ints, error: PluginError) -> None:
        sim = self._sim
        who = _listed([sim.agents.name_of(id) for id in ids[:MOST_NAMED].tolist()], len(ids))
        if sim.worlds is not None:
            who += f" in world {_listed(list(map(str, worlds[:MOST_NAMED])), len(worlds))}"
        message = f"at {sim.time:g} s, {error}; stopping {who}"
        sim.apply(PluginFailure(number, *_pairs(ids, worlds), message))
        self._report_failure(message)


def _answer(plugin: Plugin, controller: Any, view: View, least: int) -> Floats:
    """Calls the controller, and returns a checked copy of its rows of `least` to four numbers."""
    try:
        answer = controller.act(view)
    except (Exception, SystemExit) as error:
        raise failure(plugin, f"raised {described(error)}") from error
    widths = f"{least} to {len(COMMAND_COLUMNS)}" if least < len(COMMAND_COLUMNS) else least
    wanted = f"and not numbers of the shape ({len(view)}, {widths})"
    try:
        rows = np.asarray(answer)
    except Exception:  # ragged rows, or an array library's own refusal
        rows = np.asarray(None)
    if rows.dtype.kind not in "fiub":
        raise failure(plugin, f"returned a {type(answer).__name__}, {wanted}")
    if (
        rows.ndim != 2
        or len(rows) != len(view)
        or not least <= rows.shape[1] <= len(COMMAND_COLUMNS)
    ):
        raise failure(plugin, f"returned the shape {rows.shape}, {wanted}")
    return rows.astype(np.float64)


def _pairs(ids: Ints, worlds: Ints) -> tuple[Ints, Ints]:
    return ids[None].repeat(len(worlds), axis=0).ravel(), worlds.repeat(len(ids))


def _listed(first: list[str], count: int) -> str:
    return ", ".join(first) + (f" and {count - len(first):,} more" if count > len(first) else "")

"""Runs a simulation's triggers and plugins between its steps."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

from unisim_ros.engine.results import StepResult
from unisim_ros.engine.scripts.controller import ScriptWarning
from unisim_ros.engine.scripts.host import ScriptHost
from unisim_ros.engine.scripts.plugins import Plugins
from unisim_ros.engine.scripts.triggers import Triggers
from unisim_ros.engine.world.world import World
from unisim_ros.scenario.schema.top_level import plugins_of

MAX_FAILURES = 1000  # that are kept and warned of; a trigger may fail at every step


class Scheduler:
    """Creating one runs no plugin's code, so a replay can have one."""

    def __init__(self, sim: ScriptHost, world: World) -> None:
        self.failures: list[str] = []
        self._unreported: list[str] = []
        self._triggers = Triggers(sim, world, self._unreported.append)
        self._plugins = Plugins(sim, world, self._unreported.append)
        self.has_scripts = bool(self._triggers.scripts or plugins_of(sim.scenario))

    def prepare(self) -> None:
        """Raises now for a trigger or plugin that would fail in the first step."""
        self._triggers.prepare()
        self._plugins.prepare()

    def add_trigger(self, when: Any, do: Any, keys: Mapping[str, Any]) -> int:
        number, self.has_scripts = self._triggers.add(when, do, keys), True
        return number

    def steps_to_wait(self) -> int | None:
        """How many steps may be taken before a script is due; None for any number."""
        wait = self._plugins.steps_to_wait()
        if wait != 1 and self._triggers.scripts and (other := self._triggers.steps_to_wait()):
            return min(wait or other, other)
        return wait

    def before_steps(self) -> None:
        if self._triggers.scripts:
            self._triggers.before_steps()
        self._plugins.act()
        if self._unreported:  # last, since a filter may turn a warning into an exception
            told = self._unreported[: MAX_FAILURES - len(self.failures)]
            self.failures += told
            self._unreported.clear()
            for message in told:
                warnings.warn(message, ScriptWarning, stacklevel=3)

    def after_steps(self, result: StepResult) -> None:
        """Shows the triggers these events, after the simulation's listeners have run."""
        if self._triggers.scripts:
            self._triggers.after_steps(result)

"""Evaluates the triggers' conditions and fires them. Their state is kept in the world.

A trigger is cued when its condition is met, and fires once its delay has passed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.enums import NEVER, NOBODY
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.results import StepResult
from unisim_ros.engine.scripts import conditions
from unisim_ros.engine.scripts.actions import FOR_ONE_WORLD, input_for
from unisim_ros.engine.scripts.conditions import Mask
from unisim_ros.engine.scripts.handlers import MOST_STEPS
from unisim_ros.engine.scripts.host import ScriptHost
from unisim_ros.engine.scripts.inputs import ActionRefusal, Cue, Fire, Rearm, Tally
from unisim_ros.engine.scripts.trigger_state import TriggerState, trigger_state
from unisim_ros.engine.world.world import World
from unisim_ros.scenario.parsing.errors import reading
from unisim_ros.scenario.schema.triggers import MAX_TRIGGERS, Trigger, read_trigger, spawned_by
from unisim_ros.scenario.schema.urdf.key import files_in
from unisim_ros.scenario.validation.scripts import KnownAgents, check_trigger

_TIMING = np.dtype(
    [
        ("start", "i8"),  # the first step at which it takes a cue
        ("times", "i8"),
        ("after", "i8"),  # the number of the trigger that it follows, or -1
        ("echoes", "?"),  # it fires once for each time that one has
        ("watches", "?"),  # it looks at the state before each step
        ("listens", "?"),  # it looks at the events after each step
    ]
)
_DECIDE_AGES = ("start", "triggers.ready", "triggers.due", "triggers.fired")  # the worlds' columns


@dataclass(frozen=True)
class _Script:
    trigger: Trigger
    test: Callable[[ScriptHost], Any] | None = None
    call: Callable[[ScriptHost, int | None], object] | None = None


class Triggers:
    """`report_failure` gets the text of each action that is refused."""

    def __init__(
        self, sim: ScriptHost, world: World, report_failure: Callable[[str], None]
    ) -> None:
        self._sim, self._world, self._report_failure = sim, world, report_failure
        self.scripts: list[_Script] = []
        self._numbers: dict[str, int] = {}
        self._ages_key: object = None
        self._ages = (0, 0)
        self._listening = False
        self._timing = np.array(
            [self._register(_Script(t)) for t in sim.scenario.triggers], _TIMING
        )

    def prepare(self) -> None:
        """Raises `InputError` for what a batch cannot do."""
        for number, script in enumerate(self.scripts):
            self._check_batch(script.trigger, number)
        if self.scripts:
            self._state()

    def add(self, when: Any, do: Any, keys: Mapping[str, Any]) -> int:
        scenario, number = self._sim.scenario, len(self.scripts)
        if number >= MAX_TRIGGERS:
            raise InputError(f"a simulation has at most {MAX_TRIGGERS:,} triggers")
        written = {**keys, **{n: v for n, v in (("when", when), ("do", do)) if not callable(v)}}
        with reading("trigger"), files_in(scenario._folder):
            trigger = read_trigger(written, scenario._given_defaults, coded=callable(when))
            spawned = spawned_by([trigger, *(script.trigger for script in self.scripts)])
            known_agents = KnownAgents(scenario, [*spawned, *self._sim.agents.spawned.values()])
            check_trigger(trigger, written, scenario, known_agents, set(self._numbers))
        self._check_batch(trigger, number)
        trigger_state(self._world, number + 1)
        script = _Script(trigger, when if callable(when) else None, do if callable(do) else None)
        self._timing = np.append(self._timing, np.array([self._register(script)], _TIMING))
        return number

    def steps_to_wait(self) -> int | None:
        due = self._ages_due()[0]
        return None if due == NEVER else max(due - self._world.age, 1)

    def _ages_due(self) -> tuple[int, int]:
        """The first age at which the host is needed, and the first at which `before_steps` is."""
        columns = self._world.batch.columns
        key = len(self.scripts), *(columns[n].tobytes() for n in _DECIDE_AGES if n in columns)
        if key != self._ages_key:
            state, timing = self._state(), self._timing
            ready = np.where(state.ready == NEVER, 0, state.ready)  # it watches for a lapse
            waits = np.where(self._waiting(state), np.maximum(timing["start"], ready), NEVER)
            waits = np.where(state.due > 0, state.due - 1, waits)
            ages, some = waits + columns["start"][:, None], waits < NEVER
            # An event counts if its step ends at that time, and the run must hold no earlier ones.
            needed = (ages - timing["listens"])[some].min(initial=NEVER)
            busy = ages[some & ((state.due > 0) | ~timing["listens"])].min(initial=NEVER)
            self._ages_key, self._ages = key, (int(needed), int(busy))
        return self._ages

    def before_steps(self) -> None:
        """One pass in order, so that a trigger can follow an earlier one at once."""
        if self._world.age < self._ages_due()[1]:
            return
        done = 0
        while len(busy := np.flatnonzero(self._busy()[done:])):
            for number in (done + busy).tolist():
                done = number + 1
                if not self._timing["listens"][number]:
                    self._look(number)
                if self._fire(number):
                    break  # which may have made others busy

    def after_steps(self, result: StepResult) -> None:
        if not (self._listening and (len(result.events) or len(result.collisions))):
            return
        # A world at step 0 has been reset since these events, by a listener.
        taking = self._open(self._state()) & (self._world.episode_steps > 0)[:, None]
        for number in np.flatnonzero(taking.any(axis=0) & self._timing["listens"]).tolist():
            when, events = self.scripts[number].trigger.when, result.events
            records = (
                result.collisions
                if when.event == "collision"
                else events[events["kind"] == when.event]
            )
            if not len(records):
                continue
            worlds, who = conditions.involved(self._sim, when, records)
            worlds, who = worlds[taking[worlds, number]], who[taking[worlds, number]]
            order = np.argsort(worlds, kind="stable")
            worlds, first, counts = np.unique(worlds[order], return_index=True, return_counts=True)
            lacking = np.maximum(when.count - self._state().seen[worlds, number], 1)
            if (short := counts < lacking).any():
                self._sim.apply(Tally(number, worlds[short], counts[short]))
            self._cue(number, worlds[~short], who[order][(first + lacking - 1)[~short]])

    def _register(self, script: _Script) -> tuple[Any, ...]:
        trigger, when = script.trigger, script.trigger.when
        if trigger.name:
            self._numbers[trigger.name] = len(self.scripts)
        self.scripts.append(script)
        self._listening |= bool(when.event)
        watches = not when.event and (when.placed or script.test is not None)
        echoes = not (watches or when.event or trigger.every)
        after = self._numbers[when.after] if when.after else -1
        return (
            self._steps(when.time or 0.0),
            trigger.times,
            after,
            echoes,
            watches,
            bool(when.event),
        )

    def _check_batch(self, trigger: Trigger, number: int) -> None:
        for action in trigger.do:
            if action.action in FOR_ONE_WORLD and not self._world.batch.single:
                raise InputError(
                    f"{self._sim.scenario.source}: {trigger.title(number)} has the action "
                    f"{action.action}, which a batch cannot take, "
                    "since all its worlds have the same agents"
                )

    def _steps(self, seconds: float) -> int:
        return min(self._sim.scenario.steps_in(seconds), MOST_STEPS)

    def _state(self) -> TriggerState:
        return trigger_state(self._world, len(self.scripts))

    def _waiting(self, state: TriggerState, some: Any = slice(None)) -> Mask:
        """(worlds, triggers): those that may yet be cued, and that wait for no other."""
        timing, fired = self._timing[some], state.fired[:, some]
        followed = state.fired[:, timing["after"]] > fired * timing["echoes"]
        unspent = (fired < timing["times"]) & (state.due[:, some] == 0)
        return np.asarray(unspent & ((timing["after"] < 0) | followed))

    def _open(self, state: TriggerState, some: Any = slice(None)) -> Mask:
        """(worlds, triggers): those that are waiting, and whose start time and pause are over."""
        now, ready = self._world.episode_steps[:, None], state.ready[:, some]
        timely = (now >= self._timing["start"][some]) & ((now >= ready) | (ready == NEVER))
        return np.asarray(self._waiting(state, some) & timely)

    def _busy(self) -> Mask:
        state, now = self._state(), self._world.episode_steps[:, None]
        due = (state.due > 0) & (state.due <= now + 1)
        return np.asarray((due | (self._open(state) & ~self._timing["listens"])).any(axis=0))

    def _look(self, number: int) -> None:
        script, state = self.scripts[number], self._state()
        if not (looking := self._open(state, [number])[:, 0]).any():
            return
        holds, who = np.ones_like(looking), np.full(len(looking), NOBODY)
        if script.test:
            answer = np.asarray(script.test(self._sim))
            if answer.dtype != bool or answer.shape not in ((), looking.shape):
                raise InputError(
                    f"the condition of {script.trigger.title(number)} must give True or False, "
                    f"or one for each world, got {answer.dtype} of shape {answer.shape}"
                )
            holds &= answer
        still = holds
        if script.trigger.when.placed or script.trigger.when.agent:
            who, still = conditions.placed(self._sim, script.trigger.when, state.who[:, number])
            holds = who != NOBODY
        held = state.ready[:, number] == NEVER
        if (lapsed := looking & held & ~still).any():
            self._sim.apply(Rearm(number, np.flatnonzero(lapsed)))
        worlds = np.flatnonzero(looking & holds & ~(held & still))
        self._cue(number, worlds, who[worlds])

    def _cue(self, number: int, worlds: Ints, who: Ints) -> None:
        if len(worlds):
            trigger = self.scripts[number].trigger
            pause = None if self._timing["watches"][number] else 1
            pause = self._steps(trigger.every) if trigger.every else pause
            self._sim.apply(Cue(number, worlds, who, self._steps(trigger.delay), pause))

    def _fire(self, number: int) -> bool:
        sim, script, state = self._sim, self.scripts[number], self._state()
        due = state.due[:, number]
        worlds = np.flatnonzero((due > 0) & (due <= self._world.episode_steps + 1))
        if not len(worlds):
            return False
        sim.apply(Fire(number, worlds))
        cued = list(zip(state.who[worlds, number].tolist(), worlds.tolist()))
        for action in script.trigger.do:
            refusals = {}
            for who, index in cued:
                try:
                    sim.apply(input_for(action, self._world, who, index))
                except ValueError as error:
                    refusals[index] = error
            if refusals:
                title, cause = script.trigger.title(number), next(iter(refusals.values()))
                message = f"at {sim.time:g} s, {action.action} of {title} is refused: {cause}"
                sim.apply(ActionRefusal(number, list(refusals), message))
                self._report_failure(message)
        for index in worlds.tolist() if script.call else ():
            assert script.call
            script.call(sim, None if sim.worlds is None else index)
        return True

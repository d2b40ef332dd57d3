"""The simulation of a replay, which shows the stored states where it cannot reproduce them."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from unisim_ros.engine import Simulation, StepResult
from unisim_ros.engine.inputs import Restore
from unisim_ros.recording.storage.entries import Entry, Item


def _total(name: str) -> Any:
    def read(self: ReplayedSimulation) -> Any:
        if self.totals_shown is None:
            return getattr(super(ReplayedSimulation, self), name)
        return self.totals_shown.get(name, math.inf)

    return property(read)


class ReplayedSimulation(Simulation):
    """`review` sees each step before any listener does, and returns the result to pass on."""

    review: Callable[[StepResult], StepResult] = staticmethod(lambda result: result)
    totals_shown: Mapping[str, Any] | None = None

    collision_count = _total("collision_count")
    goals_reached = _total("goals_reached")
    min_separation = _total("min_separation")
    min_clearance = _total("min_clearance")

    def step(self, steps: int = 1, *, wait: bool = True) -> StepResult:
        if steps != 1:
            raise ValueError("a replay takes one step at a time; iterate over the Replay")
        result = self.begin_step()
        self.finish_step(result)
        return result

    def begin_step(self) -> StepResult:
        return self.review(super().begin_step())

    def show_state(self, entry: Entry) -> None:
        """Puts every agent where `entry` has it."""
        stored = entry.contents["state"]
        self.totals_shown = None
        snapshot = self.snapshot()
        arrays = dict(snapshot.arrays)
        _, ours, theirs = np.intersect1d(arrays["id"], stored.arrays["id"], return_indices=True)
        for name, column in _engine_columns(stored.arrays).items():
            if name in arrays:
                arrays[name] = arrays[name].copy()
                arrays[name][..., ours] = column[..., theirs]
        listeners, self.input_listeners = self.input_listeners, []
        try:
            self.apply(Restore(dataclasses.replace(snapshot, arrays=arrays)))
        finally:
            self.input_listeners = listeners
        self.totals_shown = stored.data


def _engine_columns(state: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A stored state, by the names of a snapshot."""
    return {**state, **{f"motion.{name}": column for name, column in state.items()}}


class StoredResult(StepResult):
    """`computed` is a result of the same simulation, whose fields it has."""

    def __init__(self, entry: Entry, computed: StepResult) -> None:
        super().__init__([], 0.0)
        self._collisions = _records(entry.contents.get("collisions"), computed.collisions)
        self._events = _records(entry.contents.get("events"), computed.events)


def _records(item: Item | None, computed: np.recarray) -> np.recarray:
    """A column that the recording's release did not have is zero."""
    if item is None and not len(computed):
        return computed
    columns, dtype = item.arrays if item else {}, computed.dtype
    records = np.zeros(len(columns.get("a", ())), dtype)
    for name in columns.keys() & set(dtype.names or ()):
        records[name] = columns[name]
    return records.view(np.recarray)

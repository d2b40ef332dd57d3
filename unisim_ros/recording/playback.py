"""Shows the states that a recording has stored, without simulating the steps between them."""

from __future__ import annotations

import numpy as np

from unisim_ros.engine import NO_EVENTS, State, StepResult
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.inputs import Input
from unisim_ros.recording.replay import Replay
from unisim_ros.recording.replayed_simulation import ReplayedSimulation
from unisim_ros.recording.storage.codec import STATE_COLUMNS
from unisim_ros.recording.storage.entries import Entry

_FARTHEST = 1e9  # m; the engine itself checks a pose beyond this


class _ShownSimulation(ReplayedSimulation):
    """Has the run's agents, clocks and totals, and the stored `state`. It never moves them.

    The engine gets the poses only when it needs them, for an input or for `clearance`.
    """

    _entry: Entry | None = None  # that is shown; None while an input has left the engine ahead
    _shown: State | None = None
    _placed = b""  # the poses that the engine has
    _measured: tuple[float, Floats] | None = None  # their reach and clearances

    @property
    def state(self) -> State:
        if self._entry is None:
            return super().state
        if self._shown is None:
            stored = self._entry.contents["state"].arrays
            self._shown = State(**{name: stored[name] for name in stored.keys() & STATE_COLUMNS})
        return self._shown

    def begin_step(self) -> StepResult:
        return self.review(StepResult(NO_EVENTS, self.dt, self.worlds is not None))

    def show_state(self, entry: Entry) -> None:
        stored, self._entry, self._shown = entry.contents["state"], None, None
        if stored.arrays["id"].tobytes() == self.agents.ids.tobytes():
            self.totals_shown, self._entry = stored.data, entry
        else:
            super().show_state(entry)
        self._world.set_clocks(entry.step, entry.tick)

    def apply(self, change: Input) -> object:
        self._place()
        self._entry, self._placed, self._measured = None, b"", None
        return super().apply(change)

    def clearance(self, reach: float = 10.0) -> Floats:
        self._place()
        if self._measured is None or self._measured[0] != reach:
            self._measured = reach, super().clearance(reach)
        return self._measured[1]

    def _place(self) -> None:
        if (entry := self._entry) is None:
            return
        stored = entry.contents["state"].arrays
        names = ("x", "y", "theta", "motion.z")[: 3 + self.agents.has("motion")]
        poses = np.array([stored[name.removeprefix("motion.")] for name in names])
        if poses.tobytes() == self._placed:
            return
        self._placed, self._measured = poses.tobytes(), None
        if np.abs(poses).max(initial=0) < _FARTHEST:
            self._world.write(None, **dict(zip(names, poses.reshape(len(names), -1))))
        else:
            self._entry = None
            super().show_state(entry)


class Playback(Replay):
    """A `Replay` whose `sim` only shows the run. Nothing is compared, and `identical` is None."""

    _simulation_type = _ShownSimulation
    _skipped_inputs = frozenset(("command", "act", "desire", "steer", "goal", "clear_goal"))

    @property
    def identical(self) -> None:
        return None

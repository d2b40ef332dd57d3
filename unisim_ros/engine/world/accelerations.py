"""How the agents' velocities have changed over the last step, for IMUs and telemetry.

The two copies of `State` give that, until something replaces the columns. The host then keeps it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.engine.common.arithmetic import Floats, Ints, wrap
from unisim_ros.engine.step.stepper import Stepper

# The columns whose changes an IMU feels.
INERTIAL = ("v", "lateral", "motion.vz", "motion.roll_rate", "motion.pitch_rate", "omega", "theta")


class Accelerations:
    def __init__(
        self,
        stepper: Stepper,
        dt: float,
        groups: frozenset[str],
        has_imu: bool,
        kept: Floats | None,
    ) -> None:
        """`kept` is what `read` gave before the columns were replaced."""
        self._stepper, self._dt, self._groups, self._has_imu = stepper, dt, groups, has_imu
        self._kept, self._age = np.empty(0), -1
        if kept is not None:  # a spawn may bring the first IMU, and a deletion take the last
            width = 1 + len(INERTIAL) * has_imu
            self._kept, self._age = np.zeros((*stepper.shape, width)), stepper.age
            self._kept[..., : kept.shape[-1]] = kept[..., :width]

    @property
    def on_host(self) -> bool:
        return self._age == self._stepper.age

    def read(self) -> Floats:
        """(worlds, agents, n): changes per second over the last step, whatever inputs came since.

        The first is that of the speed. While an agent has an IMU, those of `INERTIAL` follow.
        """
        if self.on_host:
            return self._kept.copy()
        if "race" in self._groups:
            columns = [self._stepper.columns.read("race.acceleration")]
        else:
            columns = [(self._speed("now") - self._speed("next")) / self._dt]
        if self._has_imu:
            columns += [self._difference(name) / self._dt for name in INERTIAL]
        return np.stack(columns, axis=-1).reshape(*self._stepper.shape, len(columns))

    def speed(self) -> Floats:
        """(worlds, agents), in m/s."""
        return self._speed("now").reshape(self._stepper.shape)

    def _speed(self, side: str) -> Floats:
        """Between steps, `next` has the state before the last one."""
        names = ("v", "lateral", *(["motion.vz"] if "motion" in self._groups else []))
        parts = [self._stepper.columns.read_buffer(f"{side}.{name}") for name in names]
        return np.asarray(np.sqrt(np.square(parts).sum(axis=0)))

    def _difference(self, name: str) -> Floats:
        columns = self._stepper.columns
        if name.startswith("motion.") and "motion" not in self._groups:
            return np.zeros(columns.count)
        change = columns.read(name) - columns.read_buffer(f"next.{name}")
        return wrap(change) if name == "theta" else change

    def zero(self, indices: Ints) -> None:
        """Call it on writing the velocities at these flat indices.

        A write goes to both copies of a column, so only the changes that the host keeps need it.
        """
        if self.on_host:
            self._kept.reshape(-1, self._kept.shape[-1])[indices] = 0

    def zero_worlds(self, worlds: Ints) -> None:
        if self.on_host:
            self._kept[worlds] = 0

    def step_refused(self) -> None:
        """Zeroes them, since a refused step overwrites the previous velocities."""
        if not self.on_host:
            self._kept, self._age = self.read(), self._stepper.age
            self._kept[..., int("race" in self._groups) :] = 0  # a race has a column for the first

    def edit(self, edit: Callable[[NDArray[Any]], NDArray[Any]]) -> None:
        """Follows a spawn or a delete, which `edit` makes in a (worlds, agents, n) array."""
        if self.on_host:
            self._kept = edit(self._kept)

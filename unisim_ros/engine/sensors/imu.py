"""The inertial measurement unit."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.sensors.sensor import Sensor
from unisim_ros.engine.world.accelerations import INERTIAL
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import Imu

NUMBERS = 10  # of a reading

_COPIED = (
    *("x", "y", "z", "roll", "pitch", "theta"),
    *("orientation_noise", "gyro_noise", "accel_noise", "gyro_bias", "accel_bias"),
)
_PROGRAM = (Launch("read_imus"),)


def variances(imu: Imu) -> tuple[float, float, float]:
    """Of the error on each axis of the orientation, the turn rates and the accelerations."""
    return (
        imu.orientation_noise**2,
        imu.gyro_noise**2 + imu.gyro_bias**2,
        imu.accel_noise**2 + imu.accel_bias**2,
    )


class Imus(Sensor):
    """A reading is the IMU's orientation in `map` (x, y, z, w), and along its own axes three turn
    rates in rad/s and three accelerations in m/s^2, which include gravity."""

    key = "imu"
    trial_settings: ClassVar = {"x": 0.1, "roll": 0.3, "gyro_noise": 0.01, "accel_bias": 0.1}

    def __init__(self, agents: Agents, name: str | None = None) -> None:
        super().__init__(agents, name)
        self._by_spec: Any = np.zeros(len(self.settings), layout.BUFFERS["imus.samples"])
        self._by_spec["place"] = self.places
        for sample, imu, spec in zip(self._by_spec, self.settings, agents.specs.specs):
            if imu:
                sample["gravity"] = spec.gravity
                for key in _COPIED:
                    sample[key] = getattr(imu, key)

    @classmethod
    def cost(cls, settings: Imu) -> float:
        return 300e-9

    def measure(self, world: World, indices: Ints) -> list[Floats]:
        memory, worlds = world.memory_of("imus"), world.batch.count
        samples = np.tile(self._by_spec.take(self.agents.spec_rows[indices]), worlds)
        samples["row"] = world.stepper.columns.rows_of(world.flat_indices(indices))
        changes = world.accelerations.read()[:, indices, 1:].reshape(len(samples), -1)
        for column, change in zip(INERTIAL, changes.T):
            samples[f"{column.rpartition('.')[2]}_change"] = change
        if len(samples) > memory.get("capacity"):
            memory.allocate("samples", len(samples))
            memory.allocate("readings", NUMBERS * len(samples))
            memory.set(capacity=len(samples))
        memory.write("samples", samples)
        memory.set(count=len(samples))
        world.stepper.run(_PROGRAM, len(samples))
        readings = memory.read("readings", NUMBERS * len(samples)).reshape(worlds, -1, NUMBERS)
        return [world.batch.squeeze(readings[:, k]) for k in range(len(indices))]


SENSOR = Imus

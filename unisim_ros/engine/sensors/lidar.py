"""The planar lidar."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Ints, wrap
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.sensors.sensor import Sensor
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import Lidar

MAX_BEAMS = 200_000_000  # in one call
SECONDS_PER_BEAM = 100e-9
DRAWS_PER_LIDAR = 2**20  # more than a scan has beams

_COPIED = ("beams", "range", "min_range", "noise", "x", "y", "z")
_PROGRAM = (
    Launch("cast_beams_at_walls"),
    Launch("cast_beams_at_bodies"),
    Launch("apply_limits_and_noise"),
)


def beam_angles(lidar: Lidar) -> tuple[float, float]:
    """The first beam's angle in the lidar's frame, and the angle from one beam to the next."""
    if lidar.fov == math.tau:
        first, increment = -math.pi, math.tau / lidar.beams
    elif lidar.beams > 1:
        first, increment = -lidar.fov / 2, lidar.fov / (lidar.beams - 1)
    else:
        first, increment = 0.0, lidar.fov
    return first if lidar.angle_min is None else lidar.angle_min, increment


def body_angles(lidar: Lidar) -> tuple[float, float]:
    """`beam_angles` in the agent's frame. The beams of an upside-down lidar run clockwise."""
    first, increment = beam_angles(lidar)
    sense = -1 if lidar.upside_down else 1
    return lidar.heading + sense * first, sense * increment


class Lidars(Sensor):
    """A reading is the float32 range of each beam, in m."""

    key = "lidar"
    trial_settings: ClassVar = {"beams": 32, "noise": 0.01}

    def __init__(self, agents: Agents, name: str | None = None) -> None:
        super().__init__(agents, name)
        self._by_spec: Any = np.zeros(len(self.settings), layout.BUFFERS["lidars.scans"])
        self._sent: tuple[bytes, Any] = b"", None
        self._by_spec["first_draw"] = DRAWS_PER_LIDAR * self.places
        self._clockwise = np.array([bool(each and each.upside_down) for each in self.settings])
        for scan, lidar in zip(self._by_spec, self.settings):
            if lidar:
                for key in _COPIED:
                    scan[key] = getattr(lidar, key)
                # The kernels sweep counter-clockwise, so a clockwise scan begins at its last beam.
                first, increment = body_angles(lidar)
                scan["first_angle"] = first + min(increment, 0) * (lidar.beams - 1)
                scan["increment"] = max(abs(increment), 1e-300)
        self._by_spec["first_angle"] = wrap(self._by_spec["first_angle"])

    @classmethod
    def cost(cls, settings: Lidar) -> float:
        return SECONDS_PER_BEAM * settings.beams

    def cast(self, world: World, indices: Ints) -> Ints:
        """Leaves the scans in the kernels' `Lidars`, world after world. Returns where each ends."""
        stepper, memory, worlds = world.stepper, world.memory_of("lidars"), world.batch.count
        scans = self._by_spec.take(self.agents.spec_rows[indices])
        if (beams := int(scans["beams"].sum()) * worlds) > MAX_BEAMS:
            raise InputError(f"one call scans at most {MAX_BEAMS:,} beams, got {beams:,}")
        stepper.broad_phase.check_overcrowding()
        if worlds > 1:
            scans, indices = np.tile(scans, worlds), world.flat_indices(indices)
        ends = np.cumsum(scans["beams"])
        scans["row"], scans["first_beam"] = stepper.columns.rows_of(indices), ends - scans["beams"]
        if beams > memory.get("beam_capacity"):
            memory.allocate("ranges", beams)
            memory.set(beam_capacity=beams)
        if scans.tobytes() != self._sent[0]:  # a training loop asks for the same ones in each step
            self._sent = scans.tobytes(), world.backend.lend(scans)
        memory.attach("scans", self._sent[1])
        memory.set(count=len(scans), beams=beams)
        stepper.run(_PROGRAM, beams)
        return ends

    def measure(self, world: World, indices: Ints) -> list[NDArray[np.float32]]:
        ends = self.cast(world, indices)
        ranges = world.memory_of("lidars").read_as("ranges", int(ends[-1]), np.float32)
        ranges = world.batch.squeeze(ranges.reshape(world.batch.count, -1))
        own = ends[: len(indices)].tolist()
        found = [ranges[..., a:b] for a, b in zip([0, *own], own)]
        for k in np.flatnonzero(self._clockwise[self.agents.spec_rows[indices]]):
            found[k] = found[k][..., ::-1].copy()
        return found


SENSOR = Lidars

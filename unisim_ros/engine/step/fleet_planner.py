"""Calls the compiled planner of the driver `fleet` (kernels/fleet_planner/), on any backend."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import CpuBackend, layout
from unisim_ros.backends.cpu import library
from unisim_ros.engine.common.enums import ID_BITS, Cause
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.columns import PATHS, Columns
from unisim_ros.engine.device.memory import Memory
from unisim_ros.scenario.parsing.values import LEAST_POSITIVE

ROBOT, STEP = layout.dtype("FleetRobot"), layout.dtype("FleetStep")
_LARGEST = 10**16
_PERIOD = layout.REALS["PLANNING_PERIOD"]
_READ = (
    *("id", "driver", "traits", "radius", "goal_tolerance", "first_corner", "corner_count"),
    *("max_speed", "max_ang_vel", "max_accel", "max_ang_accel"),
    *("goal_x", "goal_y", "arrived_at", "x", "y", "theta", "v", "omega", "lateral"),
    *("fleet.preferred_vx", "fleet.preferred_vy"),
)


def check_plans(robots: NDArray[Any], steps: NDArray[Any]) -> None:
    """Raises `ValueError` for a snapshot's rows that the planner must not be given."""
    for name, rows in (("fleet_robots", robots), ("fleet_steps", steps)):
        for field in rows.dtype.names or () if len(rows) else ():
            if ((rows[field] > _LARGEST) | (rows[field] < -_LARGEST)).any():
                raise ValueError(f"{name}.{field} is out of range")
    owners, of_steps = (rows["world"] << ID_BITS | rows["id"] for rows in (robots, steps))
    in_order = (np.diff(owners) > 0).all() and (np.diff(of_steps) >= 0).all()
    if not (in_order and np.isin(of_steps, owners).all()):
        raise ValueError("the fleet's robots and their steps do not fit together")
    sized = (robots["roadmap_half_width"] >= LEAST_POSITIVE) & (
        robots["roadmap_radius"] >= robots["roadmap_half_width"]
    )
    if not (sized & (robots["left"] < robots["right"]) & (robots["bottom"] < robots["top"])).all():
        raise ValueError("a robot of the fleet has a roadmap without a size")
    if not np.isin(robots["barrier"], list(Cause)).all():
        raise ValueError("a robot of the fleet has an unknown barrier")


class FleetPlanner:
    """The plans of all worlds. The planner reads a `Sim` of its own, in the host's memory."""

    def __init__(self, device: Memory, load_floor: Callable[[Memory], None]) -> None:
        """`load_floor` fills in the walls and whatever else stays as it is."""
        self._device, self.host = device, Memory(CpuBackend(1))
        self.host.set(any_fleet=True)
        load_floor(self.host)
        self._library = library()
        self._library.unisim_fleet_create.restype = ctypes.c_void_p
        sim = ctypes.c_void_p(self.host.address())
        self._handle = ctypes.c_void_p(self._library.unisim_fleet_create(sim))
        weakref.finalize(self, self._library.unisim_fleet_destroy, self._handle)
        self._status = np.zeros(1, layout.BUFFERS["status"])
        self.host.attach("status", self._status)
        self._batch = Batch()
        self._lent: dict[str, NDArray[Any]] = {}
        self._planned_age = -1

    def attach(self, columns: Columns, batch: Batch, age: int) -> None:
        """Turns to new columns. Robots that are in both the old and the new keep their plans."""
        self._columns, self._batch = columns, batch
        self.paths = np.zeros(columns.count, layout.BUFFERS["fleet.paths"])
        self.host.attach("fleet.paths", self.paths)
        self.host.set(agents=columns.count)
        self._device.allocate("fleet.paths", columns.count)
        self.publish(age)

    def steps_left(self, age: int) -> int:
        """The steps until a world's next round of planning, not counting one at this age."""
        period = self._period()
        return period - int(((age - self._batch.columns["start"]) % period).max())

    def plan(self, age: int) -> bool:
        """Plans for the worlds whose round is due. False if none is."""
        period = self._period()
        if age == self._planned_age or ((age - self._batch.columns["start"]) % period).all():
            return False
        self._run(age, period)
        self._planned_age = age
        return True

    def publish(self, age: int) -> None:
        """Brings the paths up to date without planning, as after a new episode has begun."""
        self._planned_age = -1
        self._run(age, 0)

    def save(self, world: int = -1, id: int = -1) -> tuple[NDArray[Any], NDArray[Any]]:
        """The rows of `ROBOT` and `STEP`, of one robot or of all."""
        counts = np.zeros(2, np.int64)
        self._call("save", world, id, None, None, counts)
        robots, steps = np.zeros(counts[0], ROBOT), np.zeros(counts[1], STEP)
        self._call("save", world, id, robots, steps, counts)
        return robots, steps

    def load(self, robots: NDArray[Any], steps: NDArray[Any], age: int) -> None:
        """Replaces all plans with rows that `save` has given."""
        if not self._call("load", robots, len(robots), steps, len(steps)):
            raise MemoryError("the fleet's planner has run out of memory")
        self.publish(age)

    def _period(self) -> int:
        return max(round(_PERIOD / self._device.get("dt")), 1)

    def _run(self, age: int, period: int) -> None:
        host = self.host
        self._status["age"] = age
        tasks = self._device.get("any_task")
        host.set(dt=self._device.get("dt"), any_task=tasks)
        self._batch.send(host)
        doors = (host.get("walls.first_fence") - host.get("walls.first_door")) * self._batch.count
        if period and doors:
            host.borrow("zones.closed", self._device.read("zones.closed", doors))
        for name in (*_READ, "task.held") if tasks else _READ:
            if (column := self._columns.read_shared(name)) is not self._lent.get(name):
                host.borrow(PATHS[name][0], column)
                self._lent[name] = column
        if not self._call("plan", period):
            raise MemoryError("the fleet's planner has run out of memory")
        self._device.write("fleet.paths", self.paths)

    def _call(self, function: str, *arguments: int | NDArray[Any] | None) -> int:
        """Arrays are passed by address, and numbers as 64-bit integers."""
        converted = [
            ctypes.c_int64(each) if isinstance(each, int) else each if each is None else each.ctypes
            for each in arguments
        ]
        return int(getattr(self._library, f"unisim_fleet_{function}")(self._handle, *converted))

"""The base class of a kind of sensor."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.world import World


def is_due(rates: ArrayLike, dt: float, step: int) -> NDArray[np.bool_]:
    """Whether this is the first step at or after a multiple of each period. Rates are in Hz."""
    # 0.1 * 0.7 * 100 rounds to just below 7.
    pace = np.minimum(np.multiply(rates, dt), 1.0) * (1 + 1e-15)
    return np.asarray(np.floor(step * pace) > np.floor((step - 1) * pace))


def _named(sensors: Sequence[Any], name: str | None) -> tuple[int, Any]:
    return next((pair for pair in enumerate(sensors) if name in (None, pair[1].name)), (0, None))


class Sensor(ABC):
    """The sensors of one kind and `name` among some agents, or with None each agent's first.

    A sensor is read on demand between steps, and writes no state. A new object is made when the
    agents change.
    """

    key: ClassVar[str]  # the agent's key that holds its settings
    # Its settings in the GPU's self-test. They must make each of its kernels change a reading.
    trial_settings: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, agents: Agents, name: str | None = None) -> None:
        self.agents, self._name = agents, name
        found = [_named(spec.sensors(self.key), name) for spec in agents.specs.specs]
        # For each row of `agents.specs`: the sensor or None, and its place among those of its kind.
        self.settings: list[Any] = [each for _, each in found]
        self.places = np.array([place for place, _ in found], np.int64)
        rates = np.array([each.rate if each else 0.0 for each in self.settings])[agents.spec_rows]
        self._equipped = rates > 0
        self.ids = agents.ids[self._equipped]
        self._rates = rates[self._equipped]

    @classmethod
    def cost(cls, settings: Any) -> float:
        """Roughly the seconds that one reading takes on a CPU thread, for choosing a backend."""
        return 0.0

    def due(self, step: int) -> Ints:
        """The ids of the agents whose sensor reads at this step."""
        return self.ids[is_due(self._rates, self.agents.scene.scenario.dt, step)]

    def read(self, world: World, ids: Ints) -> list[NDArray[Any]]:
        """A reading for each of these agents. In a batch, each has the world as its first axis."""
        indices = self.agents.index_of(ids)
        if not (equipped := self._equipped[indices]).all():
            what = self.key if self._name is None else f"{self.key} named {self._name!r}"
            raise InputError(f"{self.agents.name_of(ids[~equipped][0])} has no {what}")
        return self.measure(world, indices) if len(indices) else []

    @abstractmethod
    def measure(self, world: World, indices: Ints) -> list[NDArray[Any]]:
        """`read` for the agents at these indices. There is at least one, and all have the sensor.

        It fills its struct through `world.memory_of`, and launches with `world.stepper.run`.
        Kernels address agents by row: `world.stepper.columns.rows_of(world.flat_indices(indices))`.
        """

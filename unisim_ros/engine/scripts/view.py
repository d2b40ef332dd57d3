"""The observation that a plugin is given when it is called."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import observations
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints, Purpose, sincos, uniform
from unisim_ros.engine.common.enums import NOBODY
from unisim_ros.engine.racing.view import TrackView, track_view
from unisim_ros.engine.results import State
from unisim_ros.engine.scripts.host import ScriptHost
from unisim_ros.engine.world.world import World

_STATE = frozenset(field.name for field in dataclasses.fields(State))
_PLAIN = frozenset(("x", "y", "motion.z", "theta", "v", "omega", "lateral"))


class Neighbors(NamedTuple):
    """Each is (rows, count), nearest first, in the body frame of the row's agent.

    Velocities are over the ground. A place that nobody fills has the id -2, an infinite
    `distance`, and zeros.
    """

    id: Ints
    distance: Floats  # between centres
    x: Floats
    y: Floats
    z: Floats
    vx: Floats
    vy: Floats
    radius: Floats
    along: Floats  # in a race: how far ahead it is on the centre line, within half a lap
    offset: Floats  # and how far to the left of that line


class View:
    """Arrays have a row for each agent of the plugin, in each world that is due.

    It also has every field of `State`, such as `view.x`. It holds only during the call.
    """

    def __init__(
        self, sim: ScriptHost, world: World, worlds: Ints, indices: Ints, dt: float
    ) -> None:
        self._sim, self._world, self._draws = sim, world, 0
        self._columns: dict[str, Floats] = {}
        self._parameters: dict[str, Floats] = {}
        self._flat = (worlds[:, None] * len(world.agents) + indices).reshape(-1)
        self._rows = np.divmod(self._flat, len(world.agents))
        self.world: Ints = self._rows[0].copy()
        self.id: Ints = world.agents.ids[self._rows[1]]
        self.time = world.episode_steps[self.world] * sim.dt  # since the episode began
        self.dt = dt  # between calls
        self.scenario = sim.scenario

    def __len__(self) -> int:
        return len(self._rows[0])

    def __getattr__(self, name: str) -> Floats:
        if name not in _STATE:
            raise AttributeError(f"a View has no {name!r}")
        return self._own(self._column(name))

    def _column(self, name: str) -> Floats:
        """A field of `State`. Few plugins need more than those that are plain columns."""
        if name not in self._columns:
            world = self._world
            plain = "motion.z" if name == "z" and world.agents.has("motion") else name
            self._columns[name] = (
                world.batch.squeeze(world.read(plain))
                if plain in _PLAIN
                else getattr(self._sim.state, name)
            )
        return self._columns[name]

    def parameter(self, key: str) -> Floats:
        """Such as `max_speed`, as it has been drawn or set."""
        if key not in self._parameters:
            self._parameters[key] = self._sim.parameter(key)
        return self._own(self._parameters[key])

    @property
    def action_bounds(self) -> tuple[Floats, Floats]:
        low, high = self._sim.action_bounds
        return self._own(low), self._own(high)

    def track(self, ahead: ArrayLike | None = None) -> TrackView:
        """`Simulation.track_view`, for these rows."""
        return track_view(self._world, ahead, self._flat)

    def neighbors(self, count: int = 4) -> Neighbors:
        """The nearest agents. It takes time in proportion to the rows times a world's agents."""
        count = checks.whole(count, "count", 1, 1000)
        world, track = self._world, self.scenario.track
        table = np.zeros((9, *world.shape))
        for row, name in enumerate(("x", "y", "z", "theta", "v", "lateral")):
            table[row] = self._column(name)
        table[6], lap = world.read_shared("radius"), 0.0
        if track and world.agents.has("race"):
            table[7], table[8] = world.read("road.along"), world.read("road.offset")
            lap = track.line.length
        nearest, found = observations.neighbors(table, self._flat, count, lap)
        return Neighbors(np.where(nearest < 0, NOBODY, world.agents.ids[nearest]), *found)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0) -> Floats:
        """A number for each row, from the seed, world, episode, agent, step and draw alone."""
        world, (worlds, indices) = self._world, self._rows
        share = uniform(
            self.scenario.seed,
            Purpose.PLUGIN,
            world.agents.ids[indices],
            self._draws,
            world.batch.ids[worlds],
            world.batch.columns["episode"][worlds],
            world.episode_steps[worlds],
        )
        self._draws += 1
        return np.asarray(np.add(low, share * np.subtract(high, low)))

    def normal(self, mean: ArrayLike = 0.0, deviation: ArrayLike = 1.0) -> Floats:
        size = np.sqrt(-2 * np.log(1 - self.uniform()))
        standard = size * sincos(self.uniform(0, math.tau))[0]
        return np.asarray(np.add(mean, np.multiply(deviation, standard)))

    def _own(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[self._flat] if self._world.batch.single else values[self._rows]

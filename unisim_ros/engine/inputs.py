"""The changes that can be made from outside, between steps. A log of them is a recording."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from unisim_ros.scenario import AgentSpec

if TYPE_CHECKING:
    from unisim_ros.engine.snapshot import Snapshot


class InputError(ValueError):
    """An input was refused, and the simulation is as it was."""


@dataclass(frozen=True, eq=False)
class Command:
    """Velocities to drive at, in m/s and rad/s, until replaced or timed out.

    The arrays are equally long. Of two entries for one id, the later counts.
    """

    ids: ArrayLike
    v: ArrayLike
    omega: ArrayLike


@dataclass(frozen=True, eq=False)
class Desire:
    """Like `Command`, but these only shape suggestions."""

    ids: ArrayLike
    v: ArrayLike
    omega: ArrayLike


@dataclass(frozen=True)
class Goal:
    id: int
    x: float
    y: float


@dataclass(frozen=True)
class ClearGoal:
    id: int


@dataclass(frozen=True)
class Spawn:
    """A new agent, which gets an id that has never been used."""

    agent: AgentSpec


@dataclass(frozen=True)
class Delete:
    id: int


@dataclass(frozen=True)
class Teleport:
    """A new pose and velocity. Odometry moves along, so that `map` to `odom` does not jump."""

    id: int
    x: float
    y: float
    theta: float
    v: float = 0.0
    omega: float = 0.0


@dataclass(frozen=True)
class SetDriver:
    id: int
    driver: str


@dataclass(frozen=True)
class SetTimeout:
    """How long later commands and desires last, in simulated seconds; 0 is for ever."""

    seconds: float


@dataclass(frozen=True)
class Reset:
    """Back to the start, in the respects that are chosen.

    `time` sets the clock to zero. `state` puts every agent where it started or was spawned, brings
    back the scenario's deleted agents, and forgets commands, contacts, counts and random streams.
    `spawned` removes the agents that the scenario does not have.
    """

    time: bool = True
    state: bool = True
    spawned: bool = True


@dataclass(frozen=True, eq=False)
class Restore:
    """Everything as in a snapshot of the same scenario."""

    snapshot: Snapshot


Input = (
    Command
    | Desire
    | Goal
    | ClearGoal
    | Spawn
    | Delete
    | Teleport
    | SetDriver
    | SetTimeout
    | Reset
    | Restore
)

"""The base class of an optional part of the engine. A fleet that does not use it pays nothing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Launch
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.inputs import Teleport
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.specs import CORE_PARAMETERS
from unisim_ros.engine.world.timed_rows import Rows
from unisim_ros.scenario import AgentSpec, Scenario

if TYPE_CHECKING:
    from unisim_ros.engine.world.agents import Agents
    from unisim_ros.engine.world.world import World

Launches = tuple[Launch, ...]


class Feature:
    """A feature owns the member `group` of the kernels' Model, Commands and State.

    Its columns have names such as `motion.z`. Snapshots, batches, spawns and resets treat them like
    the core's. In a `table`, columns are flat, with an entry for each of some agents in some
    worlds.
    """

    group: ClassVar[str]
    requires: ClassVar[tuple[str, ...]] = ()  # groups that come before it
    hashed: ClassVar[bool] = True  # whether its State is part of the checksum
    comes_with_goals: ClassVar[bool] = False  # the first goal enables it
    # True lets the device reset worlds, and step ahead of the host. For that, `start` must read no
    # parameter, id or world, no hook may be needed after a reset or a step, and each of its kernels
    # must emit at most one event for an agent.
    on_device: ClassVar[bool] = False
    # `on_events` is called only if a kernel has emitted one of these kinds; None means any event.
    listens_for: ClassVar[tuple[int, ...] | None] = None
    # The constant columns that hold an agent's key, by its dotted path. These can be randomised,
    # so nothing on the host may be derived from them but in `start`.
    parameters: ClassVar[Mapping[str, str]] = {}

    def needed(self, scenario: Scenario, specs: Sequence[AgentSpec]) -> bool:
        return False

    def constants(self, scene: Scene, specs: Sequence[AgentSpec]) -> Table:
        """Its other constant columns, with an entry per spec. None may be left out."""
        return {}

    def start(self, scene: Scene, table: Table) -> Table:
        """Its Commands and State for agents that start as `table` says. Those left out are 0.

        The table has all constants, and the columns of the core and of earlier features. For agents
        that are being placed, the result may also replace those, such as `v`.
        """
        return {}

    def load(self, agents: Agents, memory: Memory) -> None:
        """Uploads the data that its agents share. Called whenever the agents change.

        So that a spawn takes no longer in a large fleet, this and the methods that return launches
        should ask `Agents.in_use` and not `Agents.column`.
        """

    def check(self, agents: Agents, table: Table) -> None:
        """Raises `ValueError` for what a kernel must not get from a snapshot or `SetParameter`."""

    def drive(self, agents: Agents) -> Launches:
        """Kernels that choose twists after the core's drivers, with a valid broad phase."""
        return ()

    def move(self, agents: Agents) -> Launches:
        """Kernels that follow `integrate`, and come before the broad phase is updated."""
        return ()

    def settle(self, agents: Agents) -> Launches:
        """Kernels that follow the response to contacts, and come before contacts are reported."""
        return ()

    def report(self, agents: Agents) -> Launches:
        """Kernels that end a step. After them only a full buffer of events can give it up."""
        return ()

    def on_install(self, world: World) -> None:
        """Called once the agents have been replaced, for whatever reason."""

    def on_restore(self, world: World) -> None:
        """Called after that if the whole state is new, with a snapshot's rows in `world.lists`."""

    def lists(self, world: World) -> dict[str, Rows]:
        """The rows that a snapshot needs of state which is neither in columns nor in the lists."""
        return {}

    def before_steps(self, world: World) -> None:
        """Called before each run of steps, once the inputs have been applied."""

    def on_goal(self, world: World, indices: Ints | None, cleared: bool) -> None:
        """Called once these agents have new goals, or have none any more."""

    def on_doors(self, world: World, indices: Ints) -> None:
        """Called once a door has opened or closed in these agents' worlds."""

    def accepts_goals(self, world: World) -> bool:
        """False if `before_steps` would report a goal of this world, which has just begun."""
        return True

    def on_teleport(self, world: World, indices: Ints, change: Teleport) -> None:
        """Called once the core's columns hold the new pose."""

    def on_driver_change(self, world: World, indices: Ints) -> None:
        """Called once these agents have another driver."""

    def on_events(self, world: World, events: NDArray[Any]) -> None:
        """Sees all events of a run of steps. On a GPU that costs a download; see `listens_for`."""


def require_finite(table: Table, names: Iterable[str]) -> None:
    """For a feature's `check`."""
    for name in names:
        if not np.isfinite(table[name]).all():
            raise ValueError(f"{name} holds NaN or infinity")


def features_for(
    available: Sequence[Feature],
    scenario: Scenario,
    specs: Sequence[AgentSpec],
    enabled: frozenset[str],
) -> tuple[Feature, ...]:
    """Those that are `enabled` or that these agents need, with those that they require in turn."""
    groups = set(enabled)
    for feature in reversed(available):
        if feature.group in groups or feature.needed(scenario, specs):
            groups |= {feature.group, *feature.requires}
    return tuple(feature for feature in available if feature.group in groups)


@cache
def parameter_columns(features: tuple[Feature, ...]) -> Mapping[str, str]:
    """The column of each agent key that can differ between worlds, the core's included."""
    return CORE_PARAMETERS | {k: c for feature in features for k, c in feature.parameters.items()}

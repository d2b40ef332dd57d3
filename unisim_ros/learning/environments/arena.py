"""The core of every environment: steps a batch of worlds, in which a policy controls agents.

Those agents are called learners. The Gymnasium and PettingZoo classes are adapters of `Arena`.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import Backend
from unisim_ros.engine import (
    MAX_WORLD_ID,
    Agents,
    InputError,
    Simulation,
    State,
    Work,
    inputs,
    select_backend,
)
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.learning.environments.actions import FORMS, widest_bounds
from unisim_ros.learning.environments.task import Flags, Measures, Task, Transition
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.schema.drivers import COMMANDED

Source = Scenario | Mapping[str, Any] | str | os.PathLike[str]

LARGEST_OBSERVATION = 1e6  # learning libraries want finite bounds


class Outcome(NamedTuple):
    """Each array is (worlds, learners)."""

    reward: Floats
    terminated: Flags
    truncated: Flags
    info: Measures


class Arena:
    """`sim` is replaced at each new seed, which is the number of its first world."""

    def __init__(
        self,
        scenario: Scenario,
        task: Task,
        agents: Sequence[str | int] | slice,
        worlds: int | None,
        *,
        actions: str = "raw",
        steps_per_action: int = 1,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> None:
        """`agents` are the learners, or which of those that the task chooses."""
        if actions not in FORMS:
            raise InputError(f"actions must be one of {', '.join(FORMS)}, got {actions!r}")
        self.task, self._twists, self._batch = task, actions == "twist", worlds
        self.steps_per_action = checks.whole(steps_per_action, "steps_per_action", 1)
        self.dt = scenario.dt * self.steps_per_action  # of an action
        self.step_limit = scenario.steps_in(checks.positive(task.time_limit, "time_limit"))
        self.worlds = 1 if worlds is None else checks.whole(worlds, "num_envs", 1)
        chosen = select_backend(backend, threads, Work.of_scenario(scenario, self.worlds))
        self._requested = backend if isinstance(backend, str) else backend.name
        self.sim = Simulation(scenario, chosen)
        fleet = self.sim.agents
        given = task.choose(self)[agents] if isinstance(agents, slice) else agents
        self.ids = fleet.ids_of(given, "agents")
        if not len(self.ids):
            raise InputError(f"{scenario.source}: there is no agent to learn")
        if len(set(self.ids.tolist())) < len(self.ids):
            raise InputError(f"agents names an agent twice: {agents!r}")
        self.specs = [fleet.spec(id) for id in self.ids.tolist()]
        self.names = [fleet.name_of(id) for id in self.ids.tolist()]
        self.bounds = widest_bounds(self.sim, self.ids, self._twists)
        self._found: tuple[Agents, Ints] | None = None
        self._measured: tuple[State, Measures] | None = None
        self._begin(0)
        self._seeded = False
        self._shape: tuple[int, ...] | None = None
        self.observation_shape = self._shape = self.observe().shape[2:]

    def __getstate__(self) -> dict[str, Any]:
        """Learning libraries copy an environment, or pickle it for their workers."""
        sim = self.sim.snapshot(), self._requested, getattr(self.sim.backend, "threads", None)
        return {**vars(self), "sim": sim, "_found": None, "_measured": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, sim=Simulation.from_snapshot(*state["sim"]))

    @property
    def places(self) -> Ints:
        """Of the learners, in the simulation's arrays."""
        fleet = self.sim.agents
        if self._found is None or self._found[0] is not fleet:
            if not (present := np.isin(self.ids, fleet.ids)).all():
                raise InputError(
                    f"the learner {self.names[present.argmin()]} has been deleted, but must stay "
                    "in the world; let the task end its episode instead"
                )
            self._found = fleet, fleet.index_of(self.ids)
        return self._found[1]

    def by_world(self, values: NDArray[Any]) -> NDArray[Any]:
        """One of the simulation's arrays as (worlds, agents, ...), also in a single world."""
        return values[None] if self._batch is None else values

    def own(self, values: NDArray[Any]) -> NDArray[Any]:
        """The same for the learners alone: (worlds, learners, ...)."""
        return self.by_world(values)[:, self.places]

    def reset(self, seed: int | None, random: np.random.Generator) -> None:
        """All worlds. Without a seed they go on to their next episodes."""
        if seed is None and not self._seeded:
            seed = int(random.integers(MAX_WORLD_ID))
        elif seed is None and not np.array_equal(self.sim.agents.ids, self._everyone):
            seed = self.first_world + self.worlds  # an episode would keep spawns and deletions
        if seed is None:
            self.reset_worlds(np.arange(self.worlds))
        else:
            self._begin(checks.whole(seed, "seed") % MAX_WORLD_ID)
        self._seeded = True

    def reset_worlds(self, worlds: Ints) -> None:
        self.sim.reset(worlds)
        self.task.begin(self, worlds)

    def _begin(self, first_world: int) -> None:
        old, self.first_world = self.sim, first_world
        self.sim = Simulation(old.scenario, old.backend, None, self._batch, first_world=first_world)
        self._everyone = self.sim.agents.ids
        for id, spec in zip(self.ids.tolist(), self.specs):
            if spec.driver not in COMMANDED:
                self.sim.apply(inputs.SetDriver(id, "command"))
        self.task.begin(self, np.arange(self.worlds))

    def observe(self) -> NDArray[np.float32]:
        seen = checks.floats(self.task.observe(self), "an observation")
        shape = self.worlds, len(self.ids), *(self._shape or seen.shape[2:])
        if seen.shape != shape or seen.ndim < 3:
            raise InputError(
                f"observe must return (worlds, learners, ...) with the same shape each time, "
                f"here ({shape[0]}, {shape[1]}, ...), got {seen.shape}"
            )
        bounded = np.clip(seen, -LARGEST_OBSERVATION, LARGEST_OBSERVATION).astype(np.float32)
        bounded[np.isnan(bounded)] = 0
        return bounded

    def info(self) -> Measures:
        """For an episode that has just begun."""
        shape = self.worlds, len(self.ids)
        flags = {name: np.zeros(shape, bool) for name in ("collided", "diverged")}
        return {**self._measure(), **flags}

    def step(self, actions: Floats, acting: Flags | None = None) -> Outcome:
        """`actions` is (worlds, learners, width). Learners that are not `acting` stop."""
        self.check_seeded()
        before = self._measure()
        self._send(actions, acting)
        result = self.sim.step(self.steps_per_action)
        step = Transition(self, actions, before, self._measure(), result)
        terminated = self._each(self.task.terminated(step), "terminated").astype(bool)
        late = self.sim.episode_steps[:, None] >= self.step_limit
        info = {**step.after, "collided": step.collided, "diverged": step.diverged}
        truncated = np.repeat(late, len(self.ids), axis=1)
        return Outcome(self._each(self.task.reward(step), "reward"), terminated, truncated, info)

    def check_seeded(self) -> None:
        if not self._seeded:
            raise InputError("call reset() before the first step")

    def _measure(self) -> Measures:
        """An action begins where the last one ended, unless an input has made a new state."""
        state = self.sim.state
        if self._measured is None or self._measured[0] is not state:
            self._measured = state, self.task.measure(self)
        return self._measured[1]

    def _send(self, actions: Floats, acting: Flags | None) -> None:
        ids = self.ids
        if acting is not None and not acting.all():
            still = np.zeros(len(ids))[~acting]
            self.sim.apply(inputs.Command(ids[~acting], still, still))
            ids, actions = ids[acting], actions[:, acting]
        rows = np.zeros((self.worlds, len(ids), self.row_width))
        rows[..., : actions.shape[-1]] = actions
        self.apply_rows(ids, rows[0] if self._batch is None else rows)

    @property
    def row_width(self) -> int:
        """That of the simulation's input, to which actions are padded."""
        return 4 if self._twists else self.sim.action_width

    def apply_rows(self, ids: Ints, rows: Any) -> None:
        if self._twists:
            self.sim.apply(inputs.Command(ids, *(rows[..., k] for k in range(self.row_width))))
        else:
            self.sim.apply(inputs.Act(ids, rows))

    def concerned(self, events: NDArray[Any]) -> Flags:
        """The learners that these events name."""
        named = np.zeros((self.worlds, len(self.ids)), bool)
        for side in ("a", "b") if len(events) else ():
            rows, learners = np.nonzero(events[side][:, None] == self.ids)
            named[0 if self._batch is None else events["world"][rows], learners] = True
        return named

    def _each(self, given: ArrayLike, name: str) -> Floats:
        values, shape = checks.floats(given, name), (self.worlds, len(self.ids))
        if values.shape not in (shape, ()):
            raise InputError(f"{name} must return (worlds, learners) {shape}, got {values.shape}")
        return values + np.zeros(shape)


def read_scenario(source: Source) -> Scenario:
    """From a file, a sample's name or the keys of a file."""
    if isinstance(source, Scenario):
        return source
    if isinstance(source, str | os.PathLike):
        return Scenario.load(source)
    return Scenario.from_dict(source)

"""The simulation as its users see it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import Backend
from unisim_ros.engine import changes, checks, inputs
from unisim_ros.engine.arithmetic import Floats, Ints
from unisim_ros.engine.inputs import Input, InputError
from unisim_ros.engine.lidar import Lidars
from unisim_ros.engine.results import State, StepRefused, StepResult, joined
from unisim_ros.engine.roster import Roster
from unisim_ros.engine.scene import Scene
from unisim_ros.engine.selection import select_backend
from unisim_ros.engine.snapshot import Snapshot, capture, checked, restore
from unisim_ros.engine.stepper import NO_EVENTS, History, TooManyContacts
from unisim_ros.engine.world import World, starting_table
from unisim_ros.scenario import AgentSpec, Scenario

Self = TypeVar("Self", bound="Simulation")
Actions = ArrayLike | Mapping[Any, ArrayLike]

_HASHED = ("id", "x", "y", "theta", "v", "omega", "lateral")


class Simulation:
    """A world that steps on demand. One thread at a time may use it.

    `backend` is `auto`, `cpu` or `cuda`. `threads` caps the CPU's. Commands last for
    `command_timeout` simulated seconds, or with 0 until they are replaced.
    """

    def __init__(
        self,
        scenario: Scenario,
        backend: str | Backend = "auto",
        threads: int | None = None,
        worlds: int | None = None,
        *,
        command_timeout: float = 0.0,
    ) -> None:
        if not isinstance(scenario, Scenario):
            raise InputError(
                "scenario must come from Scenario.load or Scenario.from_dict, "
                f"got {type(scenario).__name__}"
            )
        if worlds is not None:
            raise InputError(
                f"worlds must be None, got {worlds!r}: batches of worlds are not supported; "
                "make one Simulation for each"
            )
        chosen = select_backend(backend, threads)
        scene = Scene(scenario)
        self._begin(scene, chosen)
        roster = Roster(scene, scene.ids, len(scene.ids))
        self._world.install(roster, starting_table(roster, roster.ids), History())
        changes.apply(inputs.SetTimeout(command_timeout), self._world)

    @classmethod
    def from_snapshot(
        cls: type[Self],
        snapshot: Snapshot,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> Self:
        """A simulation that goes on exactly as the one that took the snapshot would."""
        simulation = cls.__new__(cls)
        simulation._begin(checked(snapshot).prepared_scene(), select_backend(backend, threads))
        restore(simulation._world, snapshot)
        return simulation

    def _begin(self, scene: Scene, backend: Backend) -> None:
        self.scenario = scene.scenario
        self.dt = scene.scenario.dt
        self.backend = backend
        self.input_listeners: list[Callable[[Input], object]] = []  # told after each input
        self.step_listeners: list[Callable[[StepResult], object]] = []  # told after each step
        self._world = World(scene, backend)
        self._state: State | None = None
        self._known_lidars: Lidars | None = None

    @property
    def steps(self) -> int:
        """Since the start, or since time was reset."""
        return self._world.steps

    @property
    def ticks(self) -> int:
        """Steps taken, which no reset or restore turns back."""
        return self._world.ticks

    @property
    def time(self) -> float:
        return self.steps * self.dt

    @property
    def time_ns(self) -> int:
        whole = round(self.dt * 1e9)
        return self.steps * whole if whole / 1e9 == self.dt else round(self.time * 1e9)

    @property
    def inputs_applied(self) -> int:
        return self._world.counts.inputs_applied

    @property
    def command_timeout(self) -> float:
        return self._world.counts.command_timeout

    @property
    def collision_count(self) -> int:
        return self._world.counts.collision_count

    @property
    def goals_reached(self) -> int:
        return self._world.counts.goals_reached

    @property
    def min_separation(self) -> float:
        """The least distance between two agents' centres, at the start or at any step's end."""
        return self._least()[0]

    @property
    def min_clearance(self) -> float:
        """The same between their bodies; below 0, the depth of an overlap."""
        return self._least()[1]

    def _least(self) -> tuple[float, float]:
        try:
            return self._world.stepper.least_so_far()
        except TooManyContacts as error:
            raise StepRefused(str(error), StepResult(NO_EVENTS, self.dt)) from None

    @property
    def agents(self) -> Roster:
        return self._world.roster

    @property
    def state(self) -> State:
        if self._state is None:
            read = self._world.stepper.columns.read
            names = ("x", "y", "theta", "v", "omega", "lateral", "goal_x", "goal_y")
            self._state = State(id=self.agents.ids, z=self.agents.z, **{n: read(n) for n in names})
        return self._state

    def step(self, steps: int = 1) -> StepResult:
        """Raises `StepRefused`, with the state intact, before a step past `max_contacts`."""
        world, stepper = self._world, self._world.stepper
        end = world.ticks + checks.whole(steps, "steps")
        batches: list[NDArray[Any]] = []
        while world.ticks < end:  # which a listener cannot turn back
            self._state, age = None, stepper.age
            try:
                stepper.advance(1 if self.step_listeners else end - world.ticks)
            except TooManyContacts as error:
                so_far = StepResult(joined([*batches, world.take_events(age)], NO_EVENTS), self.dt)
                raise StepRefused(f"step {self.steps + 1} is refused: {error}", so_far) from None
            except BaseException:
                world.take_events(age)  # so that the counts stay true
                raise
            if stepper.age == age:
                continue
            events = world.take_events(age)
            if len(events):
                batches.append(events)
            if self.step_listeners:
                result = StepResult(events, self.dt)
                for listener in list(self.step_listeners):
                    listener(result)
                if steps == 1:
                    return result
        return StepResult(joined(batches, NO_EVENTS), self.dt)

    def apply(self, change: Input) -> Any:
        """The one way to change the world from outside. A `Spawn` returns the new id."""
        answer = changes.apply(change, self._world)
        if not isinstance(change, inputs.Command | inputs.Desire):
            self._state = None
        self._world.counts.inputs_applied += 1
        for listener in list(self.input_listeners):
            listener(change)
        return answer

    def command(self, actions: Actions) -> None:
        """An (agents, 2) array of (v, omega), or {name or id: (v, omega)}."""
        self.apply(inputs.Command(*self._velocities(actions)))

    def desire(self, actions: Actions) -> None:
        """Like `command`, but these only shape suggestions."""
        self.apply(inputs.Desire(*self._velocities(actions)))

    def set_goal(self, agent: str | int, goal: ArrayLike | None) -> None:
        """(x, y), or None for no goal."""
        id = self._id_of(agent)
        if goal is None:
            self.apply(inputs.ClearGoal(id))
        elif (point := checks.floats(goal, "goal")).shape == (2,):
            self.apply(inputs.Goal(id, *point.tolist()))
        else:
            raise InputError(f"goal must be (x, y), got {goal!r}")

    def spawn(self, agent: AgentSpec | Mapping[str, Any] | str) -> int:
        """One more agent, with the keys that it would have in the scenario. Returns its id."""
        spec = agent if isinstance(agent, AgentSpec) else self.scenario.parse_agent(agent)
        return int(self.apply(inputs.Spawn(spec)))

    def delete(self, agent: str | int) -> None:
        self.apply(inputs.Delete(self._id_of(agent)))

    def teleport(self, agent: str | int, x: float, y: float, theta: float) -> None:
        self.apply(inputs.Teleport(self._id_of(agent), x, y, theta))

    def reset(self) -> None:
        self.apply(inputs.Reset())

    def restore(self, snapshot: Snapshot) -> None:
        self.apply(inputs.Restore(snapshot))

    def _id_of(self, agent: str | int) -> int:
        return self.agents.id_of(agent) if isinstance(agent, str) else agent

    def _velocities(self, actions: Actions) -> tuple[ArrayLike, Floats, Floats]:
        ids: Any = self.agents.ids
        rows: Any = actions
        if isinstance(actions, Mapping):
            ids, rows = self.agents.ids_of(list(actions)), list(actions.values())
        table = checks.floats(rows, "actions")
        if table.shape != (len(ids), 2) and (len(ids) or table.size):
            raise InputError(
                f"actions must be a (v, omega) for each of {len(ids)} agents, "
                f"got shape {table.shape}"
            )
        v, omega = np.array(table.reshape(-1, 2).T, order="C")  # a copy, which listeners may keep
        return checks.id_array(ids), v, omega

    def suggest(self) -> Floats:
        """(agents, 2): the (v, omega) that the scenario's avoidance suggests to each."""
        return self._world.stepper.suggest()

    def proximity(self, reach: float = 10.0) -> np.recarray:
        """Each agent's clearance and time to collision, among bodies within a gap of `reach` m.

        The fields are id, clearance, nearest, time_to_collision and threat. With nobody, a number
        is infinite and an id is -2. Times suppose that all go straight on at their velocities.
        """
        found = self._world.stepper.proximity(checks.number(reach, "reach", 0))
        columns = [self.agents.ids, *(found[name] for name in found.dtype.names or ())]
        return np.rec.fromarrays(columns, dtype=[("id", "i8"), *found.dtype.descr])

    @property
    def _lidars(self) -> Lidars:
        if self._known_lidars is None or self._known_lidars.roster is not self.agents:
            self._known_lidars = Lidars(self.agents)
        return self._known_lidars

    def lidars_due(self) -> Ints:
        """The ids of the agents whose lidars, by their rates, sweep at this step."""
        return self._lidars.due(self.steps)

    def scan(self, agents: Iterable[str | int] | None = None) -> list[NDArray[np.float32]]:
        """The ranges that these agents' lidars read now, in m; by default, all lidars in id order.

        As in REP 117, +inf is nothing within `range`, and -inf something within `min_range`.
        """
        ids: Any = self._lidars.ids if agents is None else agents
        if isinstance(ids, str) or not np.iterable(ids):
            raise InputError(f"agents must be a list of names or ids, got {agents!r}")
        if not (isinstance(ids, np.ndarray) and ids.dtype.kind == "i"):
            ids = [self._id_of(agent) for agent in ids]
        return self._lidars.scan(self._world.stepper, checks.id_array(ids).reshape(-1))

    def odometry(self) -> Floats:
        """(agents, 3): x, y and theta in each agent's frame `odom`, which starts out as `map`."""
        state, read = self.state, self._world.stepper.columns.read
        poses = np.column_stack((state.x, state.y, state.theta))
        if self._world.stepper.needs.drift:
            drifts = self.agents.column("linear_drift") + self.agents.column("angular_drift") > 0
            poses[drifts] = np.column_stack([read(f"odom_{n}") for n in _HASHED[1:4]])[drifts]
        return poses

    def checksum(self) -> str:
        """Of the step, and every agent's id, pose and velocity."""
        digest = hashlib.sha256(self.steps.to_bytes(8, "little"))
        for name in _HASHED:
            digest.update(getattr(self.state, name) + 0)  # which turns -0.0 into 0.0
        return digest.hexdigest()[:32]

    def snapshot(self) -> Snapshot:
        return capture(self._world)

"""`Simulation`, the engine's public class: it steps a world, applies inputs and reads the state."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import Backend, DeviceArray
from unisim_ros.engine import inputs, readings
from unisim_ros.engine.backend_choice import select_backend
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.buffers import TooManyContacts
from unisim_ros.engine.device.transfers import received
from unisim_ros.engine.doors.inputs import SetDoor
from unisim_ros.engine.faults import active
from unisim_ros.engine.faults import inputs as fault_inputs
from unisim_ros.engine.features import FEATURES, SENSORS, apply_input
from unisim_ros.engine.fleet.plans import FleetPlan, plan_of
from unisim_ros.engine.inputs import Input
from unisim_ros.engine.maps.zones import DoorState
from unisim_ros.engine.models.actions import action_bounds
from unisim_ros.engine.preparation import Preparation
from unisim_ros.engine.progress.troubles import Trouble, list_troubles
from unisim_ros.engine.racing import forecast, standings, telemetry, view
from unisim_ros.engine.results import (
    ActiveFault,
    AgentOrders,
    Bounds,
    EventPart,
    OdometryReadings,
    Snapshot,
    State,
    StepRefused,
    StepResult,
    parts_of,
)
from unisim_ros.engine.scripts.scheduler import Scheduler
from unisim_ros.engine.scripts.trigger_state import check_capacity
from unisim_ros.engine.sensors.sensor import Sensor
from unisim_ros.engine.step_loop import StepLoop
from unisim_ros.engine.tasks import report
from unisim_ros.engine.tasks.checks import check_site
from unisim_ros.engine.wheels import readings as wheels
from unisim_ros.engine.work_estimate import Work
from unisim_ros.engine.world import commands, parameters
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.commands import Actions
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.snapshot import capture, checked, regrouped, restore, scene_of
from unisim_ros.engine.world.world import World, check_size
from unisim_ros.scenario import AgentSpec, Scenario

Self = TypeVar("Self", bound="Simulation")

_COMMANDS = inputs.Command, inputs.Act, inputs.Desire  # which leave `State` as it is


class Simulation:
    """A world that steps on demand. One thread at a time may use it.

    `backend` is `auto`, `cpu` or `cuda`. `threads` caps the CPU's. `worlds` makes it a batch of
    that many, numbered from `first_world`, each with random draws of its own. Commands last for
    `command_timeout` simulated seconds, or with 0 until they are replaced.

    In a batch, each array with an entry per agent has the world as its first axis.
    """

    def __init__(
        self,
        scenario: Scenario,
        backend: str | Backend = "auto",
        threads: int | None = None,
        worlds: int | None = None,
        *,
        first_world: int = 0,
        command_timeout: float = 0.0,
    ) -> None:
        if not isinstance(scenario, Scenario):
            raise InputError(
                "scenario must come from Scenario.load or Scenario.from_dict, "
                f"got {type(scenario).__name__}"
            )
        batch = Batch.of(worlds, first_world)
        check_size(batch, scenario.agent_count, scenario.agent_count)
        check_capacity(batch.count, len(scenario.triggers), "triggers")
        chosen = select_backend(backend, threads, Work.of_scenario(scenario, batch.count))
        world = World(Scene(scenario), chosen, FEATURES)
        world.begin(batch)
        apply_input(inputs.SetTimeout(command_timeout), world)
        self._begin(world, backend, threads)
        self._scheduler.prepare()
        check_site(world)

    @classmethod
    def from_snapshot(
        cls: type[Self],
        snapshot: Snapshot,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> Self:
        """A simulation that goes on exactly as the one that took the snapshot would."""
        chosen = select_backend(backend, threads, Work.of_snapshot(checked(snapshot)))
        world = World(scene_of(snapshot), chosen, FEATURES)
        restore(world, snapshot)
        simulation = cls.__new__(cls)
        simulation._begin(world, backend, threads)
        return simulation

    def _begin(self, world: World, backend: str | Backend, threads: int | None) -> None:
        self.scenario = world.scene.scenario
        self.dt = self.scenario.dt
        self.backend = world.backend
        self._world = world
        self._state: State | None = None
        self._sensors: dict[tuple[str, str | None], Sensor] = {}
        self._requested = backend, threads
        self._preparation = Preparation(world.backend)
        self.input_listeners: list[Callable[[Input], object]] = []  # told after each input
        self.step_listeners: list[Callable[[StepResult], object]] = []  # told after each step
        self.refusal_listeners: list[Callable[[StepRefused], object]] = []  # of a refused step
        self.scripted = True  # triggers and plugins act; a replay has their inputs instead
        self._scheduler = Scheduler(self, world)
        self._loop = StepLoop(world)

    def backend_for(self, work: Work) -> Backend:
        """A backend for other work: the one that was asked for, or a new `auto` choice."""
        return select_backend(*self._requested, work)

    def prepare(self, agent: AgentSpec | None = None) -> Future[None]:
        """On a GPU, compiles the kernels for steps and readings on another thread.

        With `agent`, they are those of the world after its spawn. The world may step meanwhile.
        """
        return self._preparation.prepare(self.agents, agent)

    def step(self, steps: int = 1, *, wait: bool = True) -> StepResult:
        """Takes that many steps, and returns their events.

        Raises `StepRefused`, with the state intact, before a step that would pass `max_contacts`.
        Without `wait`, a batch of small worlds on a GPU returns as soon as it has launched them.
        """
        wait = wait or not all(feature.on_device for feature in self.agents.features)
        if type(steps) is int and steps == 1:
            result = self._advance(1, (), wait)
            self.finish_step(result)
            return result
        world, parts = self._world, list[EventPart]()
        end = world.ticks + checks.whole(steps, "steps")
        while (left := end - world.ticks) > 0:  # which a listener cannot turn back
            result = self._advance(left, parts, wait)
            self.finish_step(result)
            parts += parts_of(result)
        return self._result(parts)

    def begin_step(self) -> StepResult:
        """The first half of `step()`: triggers and plugins act, and the world moves by one step.

        The caller may read the new state, and must then pass the result to `finish_step`.
        """
        return self._advance(1, (), True)

    def finish_step(self, result: StepResult) -> None:
        """The second half of `step()`: calls the listeners, then shows triggers the events."""
        for listener in [*self.step_listeners]:
            listener(result)
        if self.scripted and self._scheduler.has_scripts:
            self._scheduler.after_steps(result)

    def _advance(self, most: int, earlier: Sequence[EventPart], wait: bool) -> StepResult:
        """Takes up to `most` steps, until the host is needed. A refusal adds `earlier`."""
        if self.scripted and (scheduler := self._scheduler).has_scripts:
            scheduler.before_steps()
            most = min(most, scheduler.steps_to_wait() or most) if most > 1 else 1
        try:
            parts = self._loop.run(1 if self.step_listeners else most, wait)
        except TooManyContacts as error:
            self._state = None
            so_far = self._result([*earlier, *self._world.take_events(self._loop.began_at)])
            refusal = StepRefused(f"step {self.steps + 1} is refused: {error}", so_far)
            for told in list(self.refusal_listeners):
                told(refusal)
            raise refusal from None
        finally:
            self._state = None
        return StepResult(parts, self.dt, not self._world.batch.single)

    def apply(self, change: Input) -> Any:
        """Applies an input, the only way to change the world. A `Spawn` returns the new id."""
        if self.input_listeners:
            change = _on_host(change)
        answer = apply_input(change, self._world)
        if not isinstance(change, _COMMANDS):
            self._state = None
        self._world.counts.inputs_applied += 1
        for listener in list(self.input_listeners):
            listener(change)
        return answer

    def command(self, actions: Actions) -> None:
        """Each model's own action: an (agents, width) array, or {name or id: action}.

        That of a plain unicycle is (v, omega). A batch also takes (worlds, agents, width).
        An array may be of any library with DLPack, and stays on the GPU if it is there.
        """
        for change in commands.acts(self._world, actions, kept=bool(self.input_listeners)):
            self.apply(change)

    def drive(self, twists: Actions) -> None:
        """Like `command`, with two to four of (v, omega, lateral, vertical) for any model."""
        for change in commands.twists(self._world, twists, kept=bool(self.input_listeners)):
            self.apply(change)

    def desire(self, actions: Actions) -> None:
        """Like `drive` with (v, omega), but these only shape suggestions."""
        for change in commands.desires(self._world, actions, kept=bool(self.input_listeners)):
            self.apply(change)

    def set_goal(self, agent: str | int, goal: ArrayLike | None, world: int | None = None) -> None:
        """Sets the goal to (x, y) in the frame `map`, or clears it with None."""
        id = self._id_of(agent)
        if goal is None:
            self.apply(inputs.ClearGoal(id, world))
        elif (point := checks.floats(goal, "goal")).shape == (2,):
            self.apply(inputs.Goal(id, float(point[0]), float(point[1]), world))
        else:
            raise InputError(f"goal must be (x, y), got {goal!r}")

    def set_parameter(self, key: str, values: ArrayLike, worlds: ArrayLike | None = None) -> None:
        """Values of a key such as `max_speed`, which broadcast to (worlds, agents)."""
        self.apply(inputs.SetParameter(key, values, worlds))

    def add_trigger(self, when: Any, do: Any = (), **keys: Any) -> int:
        """As in a scenario, but `when` and `do` may also be functions. Returns its number."""
        return self._scheduler.add_trigger(when, do, keys)

    @property
    def script_failures(self) -> list[str]:
        """What each failed plugin and each refused action of a trigger has said."""
        return list(self._scheduler.failures)

    def spawn(self, agent: AgentSpec | Mapping[str, Any] | str) -> int:
        """One more agent, with the keys that it would have in the scenario. Returns its id."""
        spec = agent if isinstance(agent, AgentSpec) else self.scenario.parse_agent(agent)
        return int(self.apply(inputs.Spawn(spec)))

    def delete(self, agent: str | int) -> None:
        self.apply(inputs.Delete(self._id_of(agent)))

    def teleport(self, agent: str | int, x: float, y: float, theta: float, **more: Any) -> None:
        """`more` are the other fields of `Teleport`, such as `v`, `z` and `world`."""
        self.apply(inputs.Teleport(self._id_of(agent), x, y, theta, **more))

    def open_door(self, name: str, world: int | None = None) -> None:
        self.apply(SetDoor(name, True, world))

    def close_door(self, name: str, world: int | None = None) -> None:
        """It closes as soon as no body is in it."""
        self.apply(SetDoor(name, False, world))

    def doors(self, world: int = 0) -> dict[str, str]:
        """By name: `open`, `closed`, or `closing` while it waits for a body to leave."""
        states = self._world.door_states()[self._world_index(world)]
        named = zip(self.scenario.doors, states.tolist())
        return {door.name: DoorState(state).name.lower() for door, state in named}

    def drop_sensor(self, agent: str | int, sensor: str, **more: Any) -> None:
        """Here and in the next three, `more` may be `seconds` and `world`."""
        self.apply(fault_inputs.DropSensor(self._id_of(agent), sensor, **more))

    def delay_sensor(self, agent: str | int, sensor: str, delay: float, **more: Any) -> None:
        self.apply(fault_inputs.DelaySensor(self._id_of(agent), sensor, delay, **more))

    def slip_wheels(self, agent: str | int, slip: float, **more: Any) -> None:
        self.apply(fault_inputs.SlipWheels(self._id_of(agent), slip, **more))

    def delay_commands(self, agent: str | int, delay: float, **more: Any) -> None:
        self.apply(fault_inputs.DelayCommands(self._id_of(agent), delay, **more))

    def clear_faults(
        self, agent: str | int, sensor: str | None = None, world: int | None = None
    ) -> None:
        self.apply(fault_inputs.ClearFaults(self._id_of(agent), sensor, world))

    def faults(self) -> list[ActiveFault]:
        """The faults that are in force, oldest first."""
        return active.listed(self._world)

    def fleet_plan(self, agent: str | int, world: int = 0) -> FleetPlan | None:
        """A robot's way to its goal and whom it waits for; None if it is not in the fleet."""
        return plan_of(self._world, self._id_of(agent), checks.whole(world, "world"))

    def troubles(self) -> list[Trouble]:
        """The agents that are stuck now, or whose goals are unreachable. `str` gives a sentence."""
        return list_troubles(self._world)

    def reset(self, worlds: ArrayLike | None = None) -> None:
        """Resets everything. With `worlds`, a list or a mask, begins their next episode."""
        worlds = received(self.backend, worlds, "worlds")
        self.apply(inputs.Reset() if worlds is None else inputs.ResetWorlds(worlds))

    def restore(self, snapshot: Snapshot) -> None:
        self.apply(inputs.Restore(snapshot))

    @property
    def worlds(self) -> int | None:
        """The number of worlds in a batch; None for a single world."""
        return None if self._world.batch.single else self._world.batch.count

    @property
    def episodes(self) -> Ints:
        """For each world, how often it has been reset by itself."""
        return self._world.batch.columns["episode"].copy()

    @property
    def episode_steps(self) -> Ints:
        """For each world, the steps since its episode began."""
        return self._world.episode_steps

    @property
    def steps(self) -> int:
        """The steps since the start, or since time was reset."""
        return self._world.steps

    @property
    def ticks(self) -> int:
        """All steps ever taken. No reset or restore turns this back."""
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
        return self._world.catch_up().collision_count

    @property
    def goals_reached(self) -> int:
        return self._world.catch_up().goals_reached

    @property
    def min_separation(self) -> float:
        """The least distance between two agents' centres, at the start or at any step's end."""
        return self._min_distances()[0]

    @property
    def min_clearance(self) -> float:
        """The least gap between two agents' bodies; below 0, the depth of an overlap."""
        return self._min_distances()[1]

    def _min_distances(self) -> tuple[float, float]:
        return self._unless_overcrowded(self._world.stepper.broad_phase.min_distances)

    def _unless_overcrowded(self, measure: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return measure(*arguments)
        except TooManyContacts as error:
            raise StepRefused(str(error), self._result([])) from None

    @property
    def agents(self) -> Agents:
        return self._world.agents

    @property
    def state(self) -> State:
        if self._state is None:
            self._state = readings.state(self._world)
        return self._state

    def device_state(self) -> dict[str, Any]:
        """The engine's own columns, with no copy: NumPy or CuPy arrays, which support DLPack.

        They hold until the next step or input, and must not be written to.
        """
        return readings.device_state(self._world)

    def device_events(self, result: StepResult, kind: str = "collision") -> Any:
        """True for each agent that an event of this kind names, as an array like `device_state`'s.

        The events are not fetched from the GPU for it.
        """
        return readings.device_events(self._world, result, kind)

    @property
    def action_width(self) -> int:
        """The length of the longest action among the agents' models."""
        return self.agents.action_width

    @property
    def action_bounds(self) -> Bounds:
        """`low` and `high`, each (agents, width). Both are 0 where a model has no component."""
        return Bounds(*map(self._world.batch.squeeze, action_bounds(self._world)))

    def commands(self) -> Floats:
        """(agents, 2): the (v, omega) of each live twist. NaN for none, or for a raw action."""
        return readings.live_commands(self._world)

    def orders(self, agent: str | int, world: int = 0) -> AgentOrders:
        """One agent's current instructions, and its progress with them."""
        indices = self._world.indices_of(self._id_of(agent), checks.whole(world, "world"))
        return readings.orders(self._world, indices)

    def parameter(self, key: str) -> Floats:
        """Each agent's value of a key such as `max_speed`, as it has been drawn or set."""
        return self._world.batch.squeeze(parameters.read(self._world, key))

    def suggest(self) -> Floats:
        """(agents, 2): the (v, omega) that the scenario's avoidance suggests to each."""
        return self._unless_overcrowded(readings.suggestions, self._world)

    def suggest_late(self, latency: Floats, following: NDArray[np.bool_]) -> Floats:
        """`suggest` for planners that have been measured. The arrays have an entry for each agent.

        Each commanded agent without a `command_latency` allows for its `latency`, and counts as one
        that yields if it is `following` its suggestions.
        """
        return self._unless_overcrowded(readings.suggestions, self._world, latency, following)

    def proximity(self, reach: float = 10.0) -> np.recarray:
        """Each agent's clearance and time to collision, among bodies within a gap of `reach` m.

        The fields are id, clearance, nearest, time_to_collision and threat. With nobody, a number
        is infinite and an id is -2. Times suppose that all go straight on at their velocities.
        """
        return self._unless_overcrowded(readings.proximity, self._world, reach)

    def clearance(self, reach: float = 10.0) -> Floats:
        """The field `clearance` of `proximity`, for a fraction of its cost."""
        return self._unless_overcrowded(readings.clearance, self._world, reach)

    def touching(self, world: int = 0) -> Ints:
        """(pairs, 2): the ids of the bodies that are in contact now. A wall is -1."""
        return readings.touching(self._world, self._world_index(world))

    def _sensor(self, key: str, name: str | None) -> Sensor:
        if key not in SENSORS:
            raise InputError(f"sensor must be one of {', '.join(SENSORS)}, got {key!r}")
        if not isinstance(name, str | None):
            raise InputError(f"name must be a sensor's topic, such as 'scan', got {name!r}")
        found = self._sensors.get((key, name))
        if found is None or found.agents is not self.agents:
            found = self._sensors[key, name] = SENSORS[key](self.agents, name)
        return found

    def sensors_due(self, sensor: str, name: str | None = None) -> Ints:
        """The ids of the agents whose `sensor`, such as "lidar", is due and not dropped out."""
        due = self._sensor(sensor, name).due(self.steps)
        return active.without_dropouts(self._world, due, sensor, name)

    def sense(
        self, sensor: str, agents: Iterable[str | int] | None = None, name: str | None = None
    ) -> list[NDArray[Any]]:
        """What `sensor` reads now on these agents; by default on all that have it, in id order.

        Of several on one agent, `name` chooses one. The default is the first.
        """
        chosen = self._sensor(sensor, name)
        ids = chosen.ids if agents is None else self._ids_of(agents)
        return self._unless_overcrowded(chosen.read, self._world, ids)

    def lidars_due(self, name: str | None = None) -> Ints:
        """The ids of the agents whose lidars, by their rates, sweep at this step."""
        return self.sensors_due("lidar", name)

    def scan(
        self, agents: Iterable[str | int] | None = None, name: str | None = None
    ) -> list[NDArray[np.float32]]:
        """The ranges that these agents' lidars read now, in m; by default, all lidars in id order.

        As in REP 117, +inf is nothing within `range`, and -inf something within `min_range`.
        """
        return self.sense("lidar", agents, name)

    def odometry(self) -> Floats:
        """(agents, 3): x, y and theta in each agent's frame `odom`. No teleport changes them."""
        return self._world.batch.squeeze(wheels.poses(self._world, self.state))

    def odometry_readings(self, agents: Iterable[str | int] | None = None) -> OdometryReadings:
        """The measured pose and twist of these agents or of all, with their covariances."""
        indices = slice(None) if agents is None else self.agents.index_of(self._ids_of(agents))
        found = wheels.readings(self._world, self.state, indices)
        return OdometryReadings(*map(self._world.batch.squeeze, found))

    def wheel_travel(self) -> Floats:
        """(agents, 6): the m forward, m left and rad that the wheels have rolled, and their rates.

        The rates are the odometry's twist. The totals are counted while some agent has drift or a
        URDF, and otherwise from the first slip.
        """
        return self._world.batch.squeeze(wheels.travel(self._world, self.state))

    def telemetry(self) -> np.recarray:
        """Each agent's id, speed, acceleration, slip_angle, energy and time_to_collision."""
        return self._unless_overcrowded(telemetry.telemetry, self._world)

    @property
    def rain(self) -> Any:
        """The rain's intensity, from 0 to 1; in a batch, for each world."""
        return self._world.batch.squeeze(self._world.batch.columns["rain"].copy())

    def leaderboard(self) -> np.recarray:
        """Leader first: id, position, laps, progress, gap, last_lap, best_lap, finish_time."""
        return standings.leaderboard(self._world)

    def forecast(self, samples: int = 1000) -> np.recarray:
        """Favourite first: id, win_probability, expected_position, expected_finish_time."""
        return forecast.forecast(self._world, samples)

    def race_over(self) -> Any:
        """Whether every entrant has finished or retired; in a batch, for each world."""
        return self._world.batch.squeeze(standings.race_over(self._world))

    def track_view(self, ahead: ArrayLike | None = None) -> view.TrackView:
        """The track as each agent sees it, at these distances ahead, m."""
        return view.track_view(self._world, ahead)

    def task_report(self, world: int = 0) -> report.TaskReport:
        """The throughput so far, the time of a task, and how the robots have spent their time."""
        return report.task_report(self._world, self._world_index(world))

    def activities(self) -> np.recarray:
        """Each agent's id, activity, station (an index), job and whether it is loaded."""
        return self._world.batch.squeeze(report.activities(self._world)).view(np.recarray)

    def checksum(self, world: int | None = None) -> str:
        """A hash of the step, the ids and the state. With `world`, of that world alone."""
        index = None if world is None else self._world_index(world)
        return readings.checksum(self._world, self.state, index)

    def snapshot(self, world: int | None = None) -> Snapshot:
        """The whole state. With `world`, that world alone, as a single simulation."""
        whole = capture(self._world)
        if world is None:
            return whole
        return regrouped(whole, np.array([self._world_index(world)]), single=True)

    def _world_index(self, world: Any) -> int:
        return int(self._world.batch.indices(checks.whole(world, "world"))[0])

    def _result(self, parts: list[EventPart]) -> StepResult:
        return StepResult(parts, self.dt, not self._world.batch.single)

    def _id_of(self, agent: str | int) -> int:
        return self.agents.id_of(agent) if isinstance(agent, str) else agent

    def _ids_of(self, agents: Any) -> Ints:
        if isinstance(agents, str) or not np.iterable(agents):
            raise InputError(f"agents must be a list of names or ids, got {agents!r}")
        if not (isinstance(agents, np.ndarray) and agents.dtype.kind == "i"):
            agents = [self._id_of(agent) for agent in agents]
        return checks.id_array(agents).reshape(-1)


def _on_host(change: Any) -> Any:
    """The input with copies of its arrays on the GPU, which listeners may keep."""
    fields = vars(change) if dataclasses.is_dataclass(change) else {}
    copies = {name: np.array(each) for name, each in fields.items() if type(each) is DeviceArray}
    return dataclasses.replace(change, **copies) if copies else change

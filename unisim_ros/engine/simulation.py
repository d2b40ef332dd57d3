"""`Simulation`, the engine's public class: it steps a world, applies inputs and reads the state."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import Backend, DeviceArray
from unisim_ros.engine import inputs
from unisim_ros.engine.backend_choice import select_backend
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.enums import EncounterFlag, EventKind
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device import events
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.transfers import received
from unisim_ros.engine.doors.handlers import close_waiting_doors
from unisim_ros.engine.doors.inputs import SetDoor
from unisim_ros.engine.faults import active
from unisim_ros.engine.faults import inputs as fault_inputs
from unisim_ros.engine.features import FEATURES, SENSORS, apply_input
from unisim_ros.engine.fleet.plans import FleetPlan, plan_of
from unisim_ros.engine.inputs import Input
from unisim_ros.engine.maps.zones import DoorState
from unisim_ros.engine.models.actions import action_bounds
from unisim_ros.engine.models.state import spatial_columns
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
from unisim_ros.engine.step.stepper import TooManyContacts
from unisim_ros.engine.tasks import report
from unisim_ros.engine.tasks.checks import check_site
from unisim_ros.engine.tasks.dispatcher import Dispatcher
from unisim_ros.engine.wheels import readings as wheels
from unisim_ros.engine.work_estimate import Work
from unisim_ros.engine.world import commands, initial_state, late_commands, parameters
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.commands import Actions
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.snapshot import capture, checked, regrouped, restore, scene_of
from unisim_ros.engine.world.world import World, check_size
from unisim_ros.scenario import AgentSpec, Scenario

Self = TypeVar("Self", bound="Simulation")

_EVENT_KINDS = {kind.name.lower(): int(kind) for kind in EventKind}
_COMMANDS = inputs.Command, inputs.Act, inputs.Desire  # which leave `State` as it is
_HASHED = ("x", "y", "theta", "v", "omega", "lateral")
_SHOWN = (*_HASHED, "goal_x", "goal_y")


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
        self._dispatcher = Dispatcher(world)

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
        steps = checks.whole(steps, "steps")
        world = self._world
        parts: list[EventPart] = []
        wait = wait or not all(feature.on_device for feature in world.agents.features)
        end = world.ticks + steps
        while world.ticks < end:  # which a listener cannot turn back
            result = self._advance(end, parts, wait)
            self.finish_step(result)
            if steps == 1:
                return result
            parts += parts_of(result)
        return self._result(parts)

    def begin_step(self) -> StepResult:
        """The first half of `step()`: triggers and plugins act, and the world moves by one step.

        The caller may read the new state, and must then pass the result to `finish_step`.
        """
        return self._advance(self._world.ticks + 1, [])

    def finish_step(self, result: StepResult) -> None:
        """The second half of `step()`: calls the listeners, then shows triggers the events."""
        for listener in list(self.step_listeners):
            listener(result)
        if self.scripted:
            self._scheduler.after_steps(result)

    def _advance(self, end: int, earlier: list[EventPart], wait: bool = True) -> StepResult:
        """Steps towards the tick `end` until the host is needed. A refusal adds `earlier`."""
        world, stepper = self._world, self._world.stepper
        if self.scripted:
            self._scheduler.before_steps()
        end = min(end, world.ticks + min(late_commands.deliver(world), self._dispatcher.act()))
        if close_waiting_doors(world):
            end = min(end, world.ticks + 1)
        for feature in world.agents.features:
            feature.before_steps(world)
        while True:
            free = self._scheduler.steps_to_wait() if self.scripted else None
            left = end - world.ticks
            count = 1 if self.step_listeners else min(left, free or left)
            self._state, age = None, stepper.age
            try:
                stepper.advance(count, wait)
            except TooManyContacts as error:
                world.step_refused()
                so_far = self._result([*earlier, *world.take_events(age)])
                refusal = StepRefused(f"step {self.steps + 1} is refused: {error}", so_far)
                for told in list(self.refusal_listeners):
                    told(refusal)
                raise refusal from None
            except BaseException:
                world.take_events(age)  # so that the counts stay true
                raise
            if stepper.age != age or left <= 0:  # otherwise a buffer has grown: try again
                break
        return StepResult(world.take_events(age), self.dt, not world.batch.single)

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
        for ids, rows in self._read(commands.read_actions, actions):
            if self.agents.has("motion"):
                self.apply(inputs.Act(ids, rows))
            else:
                self.apply(inputs.Command(ids, *_components(rows)))

    def drive(self, twists: Actions) -> None:
        """Like `command`, with two to four of (v, omega, lateral, vertical) for any model."""
        for ids, rows in self._read(commands.read_twists, twists):
            self.apply(inputs.Command(ids, *_components(rows)))

    def desire(self, actions: Actions) -> None:
        """Like `drive` with (v, omega), but these only shape suggestions."""
        for ids, rows in self._read(partial(commands.read_twists, widest=2), actions):
            self.apply(inputs.Desire(ids, *_components(rows)))

    def _read(self, read: Callable[[World, Any], Any], actions: Actions) -> list[Any]:
        """The ids and rows of each input to make. All are checked before any is applied."""
        parts = [read(self._world, part) for part in commands.in_parts(self._world, actions)]
        if self.input_listeners:  # they keep their inputs, and the caller may reuse the array
            return [(ids, _column_major(np.asarray(rows))) for ids, rows in parts]
        return parts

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
        (states,) = self._world.door_states()[
            self._world.batch.indices(checks.whole(world, "world"))
        ]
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
        return self._unless_overcrowded(self._world.stepper.min_distances)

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
            world, agents = self._world, self._world.agents
            spatial = spatial_columns(agents)
            table = world.read_table((*_SHOWN, *spatial))
            shown = {name.rpartition(".")[2]: column for name, column in table.items()}
            if not spatial:
                shown["z"] = _for_each_world(agents.z, table["x"].shape)
            self._state = State(id=agents.ids, **shown)
        return self._state

    def device_state(self) -> dict[str, Any]:
        """The engine's own columns, with no copy: NumPy or CuPy arrays, which support DLPack.

        They hold until the next step or input, and must not be written to.
        """
        spatial = [n for n in self._feature_state() if n.startswith("motion.")]
        return {n.rpartition(".")[2]: self._world.device_view(n) for n in (*_SHOWN, *spatial)}

    def device_events(self, result: StepResult, kind: str = "collision") -> Any:
        """True for each agent that an event of this kind names, as an array like `device_state`'s.

        The events are not fetched from the GPU for it.
        """
        if not isinstance(kind, str) or kind not in _EVENT_KINDS:
            raise InputError(f"kind must be one of {', '.join(_EVENT_KINDS)}, got {kind!r}")
        world = self._world
        if not isinstance(result, StepResult):
            raise InputError(f"result must come from step, got {type(result).__name__}")
        marks = events.marked(world.memory, parts_of(result), [_EVENT_KINDS[kind]], self.agents.ids)
        return self.backend.view(marks, world.shape[world.batch.single :], np.dtype(bool))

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
        world = self._world
        live = world.read("command_until") > world.age
        if world.agents.has("motion"):
            live &= world.read("motion.raw") == 0
        twists = np.stack([world.read(name) for name in late_commands.COMMAND_COLUMNS[:2]], axis=-1)
        return world.batch.squeeze(np.where(live[..., None], twists, np.nan))

    def orders(self, agent: str | int, world: int = 0) -> AgentOrders:
        """One agent's current instructions, and its progress with them."""
        indices = self._world.indices_of(self._id_of(agent), checks.whole(world, "world"))

        def own(name: str) -> Any:
            return self._world.read_at(name, indices).item()

        orders = AgentOrders(commanded=own("command_until") > self._world.age)
        if self.agents.has("race"):
            orders = orders._replace(pit=own("race.pit"))
        if self.agents.has("road"):
            orders = orders._replace(pause=own("road.pause"), reached=own("road.reached"))
            orders = orders._replace(speed=own("road.speed") if own("road.has_speed") else None)
        return orders

    def parameter(self, key: str) -> Floats:
        """Each agent's value of a key such as `max_speed`, as it has been drawn or set."""
        return self._world.batch.squeeze(parameters.read(self._world, key))

    def suggest(self) -> Floats:
        """(agents, 2): the (v, omega) that the scenario's avoidance suggests to each."""
        return self._by_world(self._unless_overcrowded(self._world.stepper.suggest))

    def suggest_late(self, latency: Floats, following: NDArray[np.bool_]) -> Floats:
        """`suggest` for planners that have been measured. The arrays have an entry for each agent.

        Each commanded agent without a `command_latency` allows for its `latency`, and counts as one
        that yields if it is `following` its suggestions.
        """
        suggest, unstated = self._world.stepper.suggest_late, self.agents.latency_unstated
        return self._by_world(self._unless_overcrowded(suggest, unstated, latency, following))

    def proximity(self, reach: float = 10.0) -> np.recarray:
        """Each agent's clearance and time to collision, among bodies within a gap of `reach` m.

        The fields are id, clearance, nearest, time_to_collision and threat. With nobody, a number
        is infinite and an id is -2. Times suppose that all go straight on at their velocities.
        """
        found = self._unless_overcrowded(
            self._world.stepper.proximity, checks.number(reach, "reach", 0)
        )
        for name in ("nearest", "threat"):
            found[name] = self._world.batch.own_ids(found[name])
        found = self._by_world(found)
        ids = np.broadcast_to(self.agents.ids, found.shape)
        columns = [ids, *(found[name] for name in found.dtype.names or ())]
        return np.rec.fromarrays(columns, dtype=[("id", "i8"), *found.dtype.descr])

    def clearance(self, reach: float = 10.0) -> Floats:
        """The field `clearance` of `proximity`, for a fraction of its cost."""
        measure, reach = self._world.stepper.proximity, checks.number(reach, "reach", 0)
        return self._by_world(self._unless_overcrowded(measure, reach, True)["clearance"])

    def touching(self, world: int = 0) -> Ints:
        """(pairs, 2): the ids of the bodies that are in contact now. A wall is -1."""
        batch, rows = self._world.batch, self._world.stepper.encounters()
        (index,) = batch.indices(checks.whole(world, "world"))
        rows = rows[rows[:, 2] >> EncounterFlag.TOUCHING & 1 == 1]
        return batch.own_ids(rows[rows[:, 1] >> batch.id_bits == index, :2])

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
        (index,) = self._world.batch.indices(checks.whole(world, "world"))
        return report.task_report(self._world, index)

    def activities(self) -> np.recarray:
        """Each agent's id, activity, station (an index), job and whether it is loaded."""
        return self._world.batch.squeeze(report.activities(self._world)).view(np.recarray)

    def checksum(self, world: int | None = None) -> str:
        """A hash of the step, the ids and the state. With `world`, of that world alone."""
        batch, state = self._world.batch, self.state
        world_indices = (
            slice(None) if world is None else batch.indices(checks.whole(world, "world"))
        )
        columns = [getattr(state, name) for name in _HASHED]
        columns += [self._world.read(name) for name in self._feature_state()]
        digest = hashlib.sha256(self.steps.to_bytes(8, "little"))
        digest.update(state.id.tobytes())
        for column in columns:
            own = (
                column
                if world is None
                else column.reshape(batch.count, len(state.id))[world_indices]
            )
            digest.update(own + 0)  # which turns -0.0 into 0.0
        return digest.hexdigest()[:32]

    def snapshot(self, world: int | None = None) -> Snapshot:
        """The whole state. With `world`, that world alone, as a single simulation."""
        whole = capture(self._world)
        if world is None:
            return whole
        return regrouped(
            whole, self._world.batch.indices(checks.whole(world, "world")), single=True
        )

    def _feature_state(self) -> tuple[str, ...]:
        groups = frozenset(feature.group for feature in self.agents.features if feature.hashed)
        return initial_state.of_features(groups, "State")

    def _by_world(self, rows: NDArray[Any]) -> NDArray[Any]:
        batch = self._world.batch
        return batch.squeeze(rows.reshape(batch.count, len(self.agents), *rows.shape[1:]))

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


def _for_each_world(values: Floats, shape: tuple[int, ...]) -> Floats:
    """`np.broadcast_to`, which takes as long as a small step."""
    strides = (0, values.itemsize)[-len(shape) :]
    return np.ndarray(shape, values.dtype, values.data, strides=strides)


def _on_host(change: Any) -> Any:
    """The input with copies of its arrays on the GPU, which listeners may keep."""
    fields = vars(change) if dataclasses.is_dataclass(change) else {}
    copies = {name: np.array(each) for name, each in fields.items() if type(each) is DeviceArray}
    return dataclasses.replace(change, **copies) if copies else change


def _column_major(rows: NDArray[Any]) -> NDArray[Any]:
    """A copy in which each component's values lie together, as they do in the columns."""
    axes = range(rows.ndim)
    return rows.transpose(-1, *axes[:-1]).copy().transpose(*axes[1:], 0)


def _components(rows: Any) -> list[Any]:
    return [rows[..., k] for k in range(rows.shape[-1])]

"""The state that the node's components share: the simulation, the parameters and the ROS node."""

from __future__ import annotations

import os
import posixpath
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from unisim_ros.engine import Simulation, StepRefused, StepResult
from unisim_ros.engine.doors.inputs import SetDoor
from unisim_ros.engine.inputs import Input, Reset, Restore, Teleport
from unisim_ros.ros.parameters import Settings
from unisim_ros.ros.runtime.component import Component, PublishContext, RosAgent
from unisim_ros.ros.runtime.flow_control import FlowControl
from unisim_ros.ros.runtime.polling import PollingNode, SubscriptionPoller
from unisim_ros.ros.runtime.qos import QosOverrides
from unisim_ros.ros.runtime.service_queue import ServiceQueue
from unisim_ros.ros.runtime.throttle import Throttle
from unisim_ros.wire import cdr
from unisim_ros.wire.messages import Floats

TIMER_PERIOD = 0.05  # s of real time between calls of `Component.on_timer`
MAX_POLL_GAP = 0.2  # s of real time after which messages are taken although no step is due
REPUBLISH_PERIOD = 1.0  # s of real time between repeats of a state that stands still
PREPARING_GAP = 0.005  # s of real time between the slices of `Component.prepare_reset`
MAX_RECOVERY = 30.0  # s of real time for which the reply to a reset waits


class NodeContext:
    """Components change the simulation only through this, so that all of them learn of it.

    Only `submit`, `wake` and `exit` may be called from other threads.
    """

    def __init__(self, node: PollingNode, sim: Simulation, settings: Settings) -> None:
        self.node = node
        self.sim = sim
        self.settings = settings
        self.log = node.get_logger()
        self.warn = Throttle(lambda text: self.log.warning(text))
        self.qos = QosOverrides(node, node.given)
        self.poller = SubscriptionPoller()
        self.flow = FlowControl(int(os.getenv("ROS_DOMAIN_ID") or 0))
        self.services = ServiceQueue(node, self._catch_up, self.warn)
        self.suggest: Callable[[], Floats] = sim.suggest
        # Gets the topic, type, whether it is latched, and bytes of what planners get and send.
        self.tap: Callable[[str, str, bool, bytes], None] | None = None
        self.components: list[Component] = []
        self._flushing: list[Component] = []
        self._blocking: list[Component] = []
        self.ros_agents: list[RosAgent] = []
        self._paused = settings.start_paused
        self.refusal = ""  # why the last step was refused, until one succeeds
        self.resets = 0
        self.topic_goals: dict[int, tuple[float, float]] = {}  # by id, the latest on goal_pose
        self._recoveries: list[tuple[float, Callable[[], None]]] = []
        self.preparing = False  # for a reset; nothing is published meanwhile
        self.exit_status: int | None = None
        self.handled = 0  # counts messages taken, so that the loop can tell when none is waiting
        self.commands_received = 0  # messages on the agents' cmd_vel and on unisim/commands
        self.commands_lost = 0  # of those, that the middleware has failed to deliver
        self.latency_allowed = 0.0  # s; the largest measured latency that suggestions allow for
        self.steps_taken = 0
        self.busy = 0.0  # s of real time spent on those steps, publishing included
        self.time_lost = 0.0  # s of real time by which they fell behind the real-time factor
        self.longest_delay = 0.0  # s of real time by which one began late, since the last report
        self._known_agents: object = None
        self._jobs: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._next_timer = 0.0
        self._published = self._stepped = time.monotonic()

    @property
    def paused(self) -> bool:
        return self._paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        was_paused, self._paused = self._paused, paused
        if was_paused and not paused:
            for component in self.components:
                component.resumed()

    def start(self, components: list[Component]) -> None:
        self.components = components
        # These two hooks are called several times a step, and few components have them.
        self._flushing = [c for c in components if type(c).flush is not Component.flush]
        self._blocking = [
            c for c in components if type(c).blocks_stepping is not Component.blocks_stepping
        ]
        self._update_agents()
        self._check_namespaces()
        self.publish()

    def _check_namespaces(self) -> None:
        """A scenario cannot know that in the namespace /sim, `a` and `/sim/a` are one place."""
        owners: dict[str, str] = {}
        for agent in self.ros_agents:
            topic = posixpath.join(self.node.get_namespace(), agent.topic("cmd_vel"))
            if (other := owners.setdefault(topic, agent.name)) != agent.name:
                raise ValueError(f"{other} and {agent.name} would both listen to {topic}")

    def exit(self, status: int = 0) -> None:
        """Ask the node to exit. The first failure decides the status."""
        self.exit_status = self.exit_status or status

    def flush(self) -> None:
        for component in self._flushing:
            component.flush()

    def apply(self, change: Input) -> Any:
        """`Simulation.apply`, after any batched inputs. The topics are then brought up to date."""
        self.flush()
        answer: Any = self.sim.apply(change)
        agents_differ = self.sim.agents is not self._known_agents
        self._update_agents()
        if isinstance(change, Reset | Restore):
            self.resets += 1
            self.refusal, self.topic_goals = "", {}
            for component in self.components:
                component.was_reset()
            self.publish()
        elif self.paused and (agents_differ or isinstance(change, Teleport | SetDoor)):
            self.publish()
        return answer

    def reset(self, change: Reset) -> Iterator[None]:
        """`apply`, for a service: the components first prepare for it, in slices."""
        self.preparing = True
        for component in self.components:
            for _ in component.prepare_reset():
                time.sleep(PREPARING_GAP)
                yield
        self.preparing = False
        self.apply(change)

    def once_recovered(self, response: Any) -> Any:
        """The response to a reset, or a future of it while a component is recovering."""
        if not self._is_recovering():
            return response
        future: Future[Any] = Future()
        self._recoveries.append((time.monotonic(), lambda: future.set_result(response)))
        return future

    def _is_recovering(self) -> bool:
        """Recovery takes simulated time, so nobody waits for it while that stands still."""
        moving = not (self.paused or self.is_blocked())
        return moving and any(component.is_recovering() for component in self.components)

    def _end_recoveries(self, now: float) -> None:
        while self._recoveries:
            overdue = now - self._recoveries[0][0] > MAX_RECOVERY
            if self._is_recovering() and not overdue:
                return
            if overdue:
                self.log.warning(f"Nav2 has not recovered from the reset in {MAX_RECOVERY:g} s.")
            self._recoveries.pop(0)[1]()

    def is_blocked(self) -> bool:
        return any(component.blocks_stepping() for component in self._blocking)

    def step_and_publish(self) -> StepResult | None:
        """Applies the waiting inputs, takes one step, and publishes the new state.

        If the engine refuses the step, this pauses, logs the cause and returns None.
        """
        began = time.monotonic()
        self._apply_waiting_inputs()
        if self.sim.time + self.sim.dt >= cdr.MAX_SECONDS:
            self._refuse(f"a ROS time stamp ends at {cdr.MAX_SECONDS} s; reset the time")
            return None
        try:
            result = self.sim.begin_step()
            self._update_agents()  # a trigger may have spawned or deleted one
            self.publish(result)
            # Recording and judging come last, so that planners can work in the meantime.
            self.sim.finish_step(result)
        except StepRefused as error:
            self._refuse(str(error))
            return None
        finally:
            self._update_agents()  # triggers also act before a step that is refused
        self.refusal = ""
        for component in self.components:
            component.stepped(result)
        self._stepped = self._published
        self.steps_taken += 1
        self.busy += time.monotonic() - began
        return result

    def publish(self, result: StepResult | None = None, new_subscribers_only: bool = False) -> None:
        self.flow.begin_round()
        pub_ctx = PublishContext(self.sim, self.suggest, result, new_subscribers_only)
        for component in self.components:
            try:
                component.publish(pub_ctx)
            except StepRefused as error:
                self._refuse_once(error)
        if not new_subscribers_only:
            self._published = time.monotonic()

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        """From another thread: have `job` run between two steps."""
        future: Future[Any] = Future()
        self._jobs.append((job, future))
        self.wake()
        return future

    def wake(self) -> None:
        """From any thread: end the loop's wait."""
        if self.node.executor is not None:
            self.node.executor.create_task(lambda: None)

    def run_pending(self) -> None:
        """Runs other threads' jobs, queued service requests, and the timer if it is due."""
        while self._jobs:
            job, future = self._jobs.popleft()
            self.flush()
            try:
                future.set_result(job())
            except Exception as error:  # it belongs to the thread that asked
                future.set_exception(error)
        self.services.work()
        now = time.monotonic()
        if now < self._next_timer:
            return
        self._next_timer = (now // TIMER_PERIOD + 1) * TIMER_PERIOD
        if self.paused or self.is_blocked() or now - self._stepped > MAX_POLL_GAP:
            self.take_messages()
        self.flush()
        for component in self.components:
            try:
                component.on_timer(now)
            except StepRefused as error:
                self._refuse_once(error)
        self._end_recoveries(now)
        still = (self.paused or self.is_blocked()) and not self.preparing
        if now - self._stepped > TIMER_PERIOD and still:
            self.publish(new_subscribers_only=now - self._published < REPUBLISH_PERIOD)

    def time_to_timer(self) -> float:
        """It keeps its phase, so that no message's moment moves the start of a repeatable run."""
        return max(self._next_timer - time.monotonic(), 0.0)

    def take_messages(self, everything: bool = False) -> None:
        """Delivers the waiting commands, unless a long request such as unisim/step is running."""
        if not self.services.busy:
            self.poller.poll(everything)

    def _catch_up(self) -> None:
        self.take_messages(everything=True)
        self.flush()

    def _apply_waiting_inputs(self) -> None:
        self.flush()
        for component in self.components:
            component.before_step()

    def _refuse(self, cause: str) -> None:
        self.paused, self.refusal = True, cause
        self.log.error(f"Paused at step {self.sim.steps}: {cause}")

    def _refuse_once(self, error: StepRefused) -> None:
        """A world too crowded to step is also too crowded for suggestions and clearances."""
        if not (self.paused and self.refusal):
            self._refuse(str(error))

    def _update_agents(self) -> None:
        agents = self.sim.agents
        if agents is self._known_agents:
            return
        self._known_agents = agents
        ids = agents.ids_where(lambda spec: bool(spec.topics))
        self.ros_agents = []
        for agent_id, row in zip(ids.tolist(), agents.index_of(ids).tolist(), strict=True):
            name, spec = agents.name_of(agent_id), agents.spec(agent_id)
            namespace = name if spec.namespace is None else spec.namespace
            self.ros_agents.append(RosAgent(agent_id, row, name, namespace, spec))
        for component in sorted(self.components, key=lambda each: not each.creates_topics_first):
            component.agents_changed()

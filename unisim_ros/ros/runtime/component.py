"""The interface of the node's components: its publishers, subscribers and services.

`create_components` in ros/node.py lists them, and `NodeContext` calls their hooks.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from unisim_ros.engine import Simulation, StepResult
from unisim_ros.scenario import AgentSpec
from unisim_ros.wire import cdr
from unisim_ros.wire.messages import Floats


@dataclass(frozen=True)
class RosAgent:
    """An agent that has ROS topics of its own."""

    id: int
    row: int  # its index in the simulation's arrays, which are in id order
    name: str
    namespace: str  # of its topics
    spec: AgentSpec

    def topic(self, name: str) -> str:
        return posixpath.join(self.namespace, name)

    @property
    def command_topic(self) -> str:
        return self.topic(self.spec.command_topic)


class PublishContext:
    """One round of publishing. What several components need is computed once, on demand.

    `result` is that of the step just taken, or None when time has not moved. With
    `new_subscribers_only`, only the topics that have gained a subscriber get a message.
    """

    def __init__(
        self,
        sim: Simulation,
        suggest: Callable[[], Floats],
        result: StepResult | None,
        new_subscribers_only: bool,
    ) -> None:
        self.sim, self._suggest = sim, suggest
        self.result = result
        self.new_subscribers_only = new_subscribers_only
        self.stamp = cdr.stamp(sim.time_ns)
        # The first bytes of any message that starts with a header, up to its frame_id.
        self.stamp_prefix = cdr.LITTLE_ENDIAN + self.stamp

    @cached_property
    def suggestions(self) -> Floats:
        """(agents, 2): each agent's suggested v and omega, in m/s and rad/s."""
        return self._suggest()

    @cached_property
    def odometry(self) -> Floats:
        """(agents, 3): each agent's x, y and theta in its frame odom, in m and rad."""
        return self.sim.odometry()

    @cached_property
    def wheel_travel(self) -> Floats:
        return self.sim.wheel_travel()


class Component:
    """One job of the node. The hooks run on the stepping thread, in the order of the components."""

    # Whether its `agents_changed` comes before the others'. For each acknowledgement, Fast DDS goes
    # through the publishers in their order of creation, so the most read ones should be the first.
    creates_topics_first = False

    def agents_changed(self) -> None:
        """Called at the start, and after agents have been spawned, deleted or changed."""

    def flush(self) -> None:
        """Applies the inputs that were held back for batching: the state is about to be used."""

    def blocks_stepping(self) -> bool:
        """Whether a playing simulation must wait before its next step."""
        return False

    def before_step(self) -> None:
        """Called as the last chance to apply inputs for this step."""

    def publish(self, pub_ctx: PublishContext) -> None:
        """Called after each step and reset, and periodically while time stands still."""

    def stepped(self, result: StepResult) -> None:
        """Called after each step, once it has been published and recorded."""

    def resumed(self) -> None:
        """Called when a paused simulation begins to play."""

    def prepare_reset(self) -> Iterable[None]:
        """Called before a reset by service. Time stands still for as long as it yields."""
        return ()

    def is_recovering(self) -> bool:
        """Whether the reply to a reset should wait."""
        return False

    def was_reset(self) -> None:
        """Called after a reset or restore, before the new state is published."""

    def on_timer(self, now: float) -> None:
        """Called about 20 times a real second, playing or not. `now` is `time.monotonic()`."""

    def close(self) -> None:
        """Called when the node is about to exit. Its publishers still work."""

"""Publishers that know whether anybody reads them, and subscriptions that suit any publisher."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from unisim_ros.ros.fast_dds import time_fleet_topic
from unisim_ros.ros.world import Member, Moment, World

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

AGENT_DEPTH = 20
MANY_AGENTS, TURNS = 100, 8
ATTEMPTS, RESPITE = 100, 0.001  # to publish one message, and s between them


def reliable(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.RELIABLE)


def best_effort(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def latched(depth: int = 1) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE,
        durability=DurabilityPolicy.TRANSIENT_LOCAL,
    )


def fleet_depth(world: World) -> int:
    """As long a history of fleet messages as fits in about 32 MB."""
    return max(2, min(1000, 500_000 // max(1, len(world.sim.agents))))


def _options(events: object) -> dict[str, object]:
    # A callback group never forgets a member, so an endpoint's group must go when it does.
    return {"event_callbacks": events, "callback_group": ReentrantCallbackGroup()}


class Outlet:
    """A publisher."""

    def __init__(
        self, world: World, kind: type, topic: str, qos: QoSProfile, of_agent: bool = False
    ) -> None:
        self._world = world
        if not of_agent:
            time_fleet_topic(world.node, topic)
        # Every event handler slows the executor down. A reader is most likely to be at odds
        # with a best-effort topic, so only those keep ROS's warning about that.
        events = PublisherEventCallbacks(
            use_default_callbacks=qos.reliability == ReliabilityPolicy.BEST_EFFORT
        )
        self._publisher = world.node.create_publisher(kind, topic, qos, **_options(events))
        self.wait_for_all_acked = self._publisher.wait_for_all_acked
        self.readers: Callable[[], int] = self._publisher.handle.get_subscription_count
        self.known = 0  # readers, when it last looked

    def publish(self, message: Any) -> None:
        """A message or its CDR bytes.

        Fast DDS has no room for it while it sends the oldest ones again to a reader that is stuck.
        """
        for _ in range(ATTEMPTS):
            try:
                self._publisher.publish(message)
                return
            except RuntimeError as error:
                cause = str(error)
            time.sleep(RESPITE)
        topic = self._publisher.topic_name
        self._world.warn("publish", topic, f"Dropped a message on {topic}: {cause}")

    def due(self, moment: Moment) -> bool:
        """Whether anybody is waiting for this moment's message."""
        known, self.known = self.known, self.readers()
        return self.known > (known if moment.newcomers_only else 0)

    def close(self) -> None:
        self._world.node.destroy_publisher(self._publisher)


class Inlet:
    """A subscription. A reliable one becomes best-effort once a publisher offers no more."""

    def __init__(
        self,
        world: World,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile,
        raw: bool = False,
    ) -> None:
        self._world, self._kind, self._topic, self._raw = world, kind, topic, raw
        self._callback = callback
        self._depth = qos.depth
        self._closed = False
        self._subscribe(qos)

    def _subscribe(self, qos: QoSProfile) -> None:
        self._strict = qos.reliability == ReliabilityPolicy.RELIABLE
        events = SubscriptionEventCallbacks(
            incompatible_qos=self._on_mismatch if self._strict else None,
            use_default_callbacks=False,
        )
        self._subscription = self._world.node.create_subscription(
            self._kind, self._topic, self._receive, qos, raw=self._raw, **_options(events)
        )
        self.topic: str = self._subscription.topic_name

    def _receive(self, message: Any) -> None:
        self._world.handled += 1
        if not self._closed:  # the executor may still hold a message for a deleted agent
            self._callback(message)

    def _on_mismatch(self, _event: object) -> None:
        # A subscription cannot be destroyed from inside one of its own callbacks.
        self._world.submit(self._relax)

    def _relax(self) -> None:
        if self._strict and not self._closed:
            self._world.node.destroy_subscription(self._subscription)
            self._subscribe(best_effort(self._depth))

    def close(self) -> None:
        self._closed = True
        self._world.node.destroy_subscription(self._subscription)


class Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=Closable)


class PerAgent(Generic[T]):
    """One endpoint for each member, kept for as long as its topic name stays in use."""

    def __init__(self, create: Callable[[Member], T]) -> None:
        self._create = create
        self.by_prefix: dict[str, tuple[Member, T]] = {}

    def follow(self, members: list[Member]) -> None:
        old, self.by_prefix = self.by_prefix, {}
        for member in members:
            kept = old.pop(member.prefix, None)
            self.by_prefix[member.prefix] = (member, kept[1] if kept else self._create(member))
        for _, endpoint in old.values():
            endpoint.close()


class AgentOutlets(PerAgent[Outlet]):
    """The publishers of `<agent>/<topic>`."""

    def __init__(self, world: World, kind: type, topic: str, qos: QoSProfile) -> None:
        super().__init__(
            lambda member: Outlet(world, kind, f"{member.prefix}/{topic}", qos, of_agent=True)
        )
        self._world = world
        self._was_playing = False

    def due(self, moment: Moment) -> list[tuple[Member, Outlet]]:
        """While a large fleet plays, its topics take turns to count their readers."""
        playing = moment.result is not None and not self._world.paused
        many = len(self.by_prefix) > MANY_AGENTS and not self._world.settings.lockstep
        turns = TURNS if many and playing and self._was_playing else 1
        self._was_playing = playing
        return [
            pair
            for turn, pair in enumerate(self.by_prefix.values(), self._world.steps_taken)
            if (pair[1].known if turn % turns else pair[1].due(moment))
        ]

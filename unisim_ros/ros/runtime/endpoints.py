"""Wrappers of rclpy's publishers and subscriptions, for one topic or for one on every agent."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import Any, Generic, Protocol, TypeVar

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message

from unisim_ros.recording.storage.definitions import PLANNER_TYPES
from unisim_ros.ros.runtime.component import PublishContext, RosAgent
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.qos import best_effort, reliable
from unisim_ros.ros.runtime.transport import MANY_AGENTS

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

AGENT_DEPTH = 50  # more than a heartbeat's worth, so that a lost message can be sent again
MIN_TURNS, COUNTED_AT_ONCE = 8, 40  # of a large fleet's topics of one name, for subscribers
ATTEMPTS, RETRY_DELAY = 100, 0.001  # to publish one message, and s between them


def fleet_depth(ctx: NodeContext) -> int:
    """The QoS depth of a fleet topic: as many of its messages as fit in about 32 MB."""
    return max(2, min(1000, 500_000 // max(1, len(ctx.sim.agents))))


def has_node_name(endpoint: Any) -> bool:
    """Discovery may report an endpoint before the node that it belongs to."""
    return bool(endpoint.node_name != "_NODE_NAME_UNKNOWN_")


def is_tool(node_name: str) -> bool:
    """Whether a node only watches: `ros2 bag`, `ros2 topic` or RViz."""
    return node_name.startswith(("rosbag2", "_ros2cli", "rviz"))


def _options(events: object) -> dict[str, object]:
    # A callback group never forgets a member, so an endpoint's group must go when it does.
    return {"event_callbacks": events, "callback_group": ReentrantCallbackGroup()}


class _Tap:
    """Copies one topic's messages to `ctx.tap`. Unlike a subscriber, no other node can see it."""

    def __init__(self, ctx: NodeContext, kind: type, topic: str, qos: QoSProfile) -> None:
        self._ctx, self._topic = ctx, topic
        self._type = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        self._latched = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        self._is_stored = self._type in PLANNER_TYPES
        self._is_tf = kind.__name__ == "TFMessage" and not self._latched

    @property
    def wants_unread(self) -> bool:
        """TF is stored without a subscriber too, since no viewer can place a scan without it."""
        return self._is_tf and self._ctx.tap is not None

    def copy(self, message: Any) -> None:
        if self._ctx.tap and self._is_stored:
            data = message if isinstance(message, bytes) else serialize_message(message)
            self._ctx.tap(self._topic, self._type, self._latched, data)


class Publisher:
    """Wraps an rclpy publisher. It applies `qos_overrides` and flow control, and retries."""

    def __init__(self, ctx: NodeContext, kind: type, topic: str, qos: QoSProfile) -> None:
        self._ctx = ctx
        # Every event handler slows the executor down, and a reliable topic suits any reader.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        self._publisher = ctx.qos.create("publisher", kind, topic, qos, **_options(events))
        self.wait_for_all_acked = self._publisher.wait_for_all_acked
        self.subscriber_count: Callable[[], int] = self._publisher.handle.get_subscription_count
        self._tap = _Tap(ctx, kind, self._publisher.topic_name, qos)
        self.known = 0  # subscribers, when they were last counted

    def publish(self, message: Any) -> None:
        """Publishes a message or its CDR bytes.

        It retries, since Fast DDS refuses a message while it resends old ones to a stuck reader.
        """
        ctx = self._ctx
        if ctx.tap:
            self._tap.copy(message)
            if self._tap.wants_unread and not self.subscriber_count():
                return
        if isinstance(message, bytes):
            ctx.flow.before_sending(len(message))
        for _ in range(ATTEMPTS):
            try:
                self._publisher.publish(message)
                return
            except RuntimeError as error:
                cause = str(error)
            time.sleep(RETRY_DELAY)
        topic = self._publisher.topic_name
        self._ctx.warn("publish", topic, f"Dropped a message on {topic}: {cause}")

    def due(self, pub_ctx: PublishContext) -> bool:
        """Whether a subscriber is waiting for a message in this round."""
        known, self.known = self.known, self.subscriber_count()
        if pub_ctx.new_subscribers_only:
            return self.known > known
        return self.known > 0 or self._tap.wants_unread

    def close(self) -> None:
        self._ctx.node.destroy_publisher(self._publisher)


class Subscription:
    """Wraps an rclpy subscription. A reliable one turns best-effort if a publisher is only that.

    Its messages wait for the `SubscriptionPoller`, unless it `wakes` the node's loop with each.
    `on_lost` is told how many the middleware has failed to deliver.
    """

    def __init__(
        self,
        ctx: NodeContext,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile,
        raw: bool = False,
        wakes: bool = False,
        on_lost: Callable[[str, int], None] | None = None,
    ) -> None:
        self._ctx, self._kind, self._topic, self._raw = ctx, kind, topic, raw
        self._callback, self._wakes, self._on_lost = callback, wakes, on_lost
        self._held: deque[tuple[int, Any]] = deque(maxlen=qos.depth)
        self._closed = self._relaxed = False
        self._subscribe(qos)
        self._tap = _Tap(ctx, kind, self.topic, qos)
        ctx.poller.add(self)

    def _subscribe(self, qos: QoSProfile) -> None:
        events = SubscriptionEventCallbacks(
            incompatible_qos=None if self._relaxed else self._on_mismatch,
            message_lost=self._on_gap if self._on_lost else None,
            use_default_callbacks=False,
        )
        options = {"callback": self._receive, "raw": self._raw, **_options(events)}
        subscription = self._ctx.qos.create("subscription", self._kind, self._topic, qos, **options)
        self._subscription, self._take = subscription, subscription.handle.take_message
        self._count = getattr(subscription.handle, "get_publisher_count", None)  # not in Humble
        self._depth: int = max(1, subscription.qos_profile.depth)
        self.topic: str = subscription.topic_name
        self._ctx.node.polled_events.update(subscription.event_handlers)
        if not self._wakes:
            self._ctx.node.polled.add(subscription)

    def _unsubscribe(self) -> None:
        node = self._ctx.node
        node.polled.discard(self._subscription)
        node.polled_events.difference_update(self._subscription.event_handlers)
        node.destroy_subscription(self._subscription)

    def take(self) -> list[tuple[int, Any]]:
        taken, take, kind, raw = [], self._take, self._kind, self._raw
        while self._held:
            taken.append(self._held.popleft())
        if self._wakes:
            return taken
        # No more than its history, so that a flood cannot stop the steps.
        while len(taken) < self._depth and (found := take(kind, raw)):
            message, info = found
            taken.append((info["received_timestamp"] or info["source_timestamp"], message))
        if len(taken) == self._depth > 1 and self._on_lost:
            text = f"{self._depth} messages waited on {self.topic}; any older ones were dropped."
            self._ctx.warn("full", self.topic, text)
        return taken

    def connected(self) -> bool:
        return bool(self._count and self._count())

    def deliver(self, message: Any) -> None:
        if not self._closed:  # a message may still be waiting for a deleted agent
            if self._ctx.tap:
                self._tap.copy(message)
            self._callback(message)

    def _receive(self, message: Any) -> None:
        ctx = self._ctx
        ctx.handled += 1
        if ctx.services.busy and not self._closed:
            self._held.append((time.time_ns(), message))
            ctx.poller.use(self)
        else:
            ctx.poller.poll()  # what came before it
            self.deliver(message)

    def _on_gap(self, event: Any) -> None:
        self._ctx.handled += 1
        if self._on_lost and event.total_count_change:
            self._on_lost(self.topic, event.total_count_change)

    def _on_mismatch(self, _event: object) -> None:
        self._ctx.handled += 1
        # A subscription cannot be destroyed from inside one of its own callbacks.
        self._ctx.submit(self._relax)

    def _relax(self) -> None:
        strict = self._subscription.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        if strict and not (self._relaxed or self._closed):
            self._relaxed = True
            self._held.extend(self.take())
            self._unsubscribe()
            self._subscribe(best_effort(self._depth))

    def close(self) -> None:
        self._closed = True
        self._ctx.poller.remove(self)
        self._unsubscribe()


class Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=Closable)


class PerAgent(Generic[T]):
    """One publisher or subscription for each agent, kept while its namespace stays in use.

    One whose `key` has changed, such as its topic's name, is created again.
    """

    def __init__(
        self, create: Callable[[RosAgent], T], key: Callable[[RosAgent], object] = lambda _: None
    ) -> None:
        self._create, self._key = create, key
        self.by_namespace: dict[str, tuple[RosAgent, T]] = {}

    def follow(self, agents: list[RosAgent]) -> None:
        old, self.by_namespace = self.by_namespace, {}
        for agent in agents:
            kept = old.get(agent.namespace)
            same = kept and self._key(kept[0]) == self._key(agent)
            endpoint = old.pop(agent.namespace)[1] if same else self._create(agent)
            self.by_namespace[agent.namespace] = (agent, endpoint)
        for _, endpoint in old.values():
            endpoint.close()


class AgentSubscriptions(PerAgent[Subscription]):
    """The subscriptions of `<agent>/<topic>`, for inputs that come now and then.

    If `handle` raises ValueError, the message is dropped with a warning that calls it `what`.
    """

    def __init__(
        self,
        ctx: NodeContext,
        kind: type,
        topic: str,
        what: str,
        handle: Callable[[RosAgent, Any], None],
    ) -> None:
        def receive(namespace: str, message: Any) -> None:
            agent = self.by_namespace[namespace][0]
            try:
                handle(agent, message)
            except ValueError as error:
                ctx.warn(topic, agent.name, f"Dropped {what} for {agent.name}: {error}")

        def subscribe(agent: RosAgent) -> Subscription:
            callback = partial(receive, agent.namespace)
            return Subscription(ctx, kind, agent.topic(topic), callback, reliable(5))

        super().__init__(subscribe)


class AgentPublishers(PerAgent[Publisher]):
    """The publishers of `<agent>/<topic>`. `topic` may be a function of the agent."""

    def __init__(
        self, ctx: NodeContext, kind: type, topic: str | Callable[[RosAgent], str], qos: QoSProfile
    ) -> None:
        def named(agent: RosAgent) -> str:
            return agent.topic(topic if isinstance(topic, str) else topic(agent))

        super().__init__(lambda agent: Publisher(ctx, kind, named(agent), qos), named)
        self._ctx = ctx
        self._was_playing = False
        self._pairs: list[tuple[RosAgent, Publisher]] = []
        self._is_due: list[bool] = []  # for each pair, when it was last asked
        self._due: list[tuple[RosAgent, Publisher]] = []

    def follow(self, agents: list[RosAgent]) -> None:
        super().follow(agents)
        self._pairs = list(self.by_namespace.values())
        self._is_due = [publisher.known > 0 for _, publisher in self._pairs]
        self._due = list(compress(self._pairs, self._is_due))

    def due(self, pub_ctx: PublishContext) -> list[tuple[RosAgent, Publisher]]:
        """While a large fleet plays, its topics take turns to count their subscribers.

        The list is the same object for as long as it holds the same, and must not be changed.
        """
        ctx, pairs = self._ctx, self._pairs
        playing, turn = pub_ctx.result is not None and not ctx.paused, slice(None)
        if len(pairs) > MANY_AGENTS and playing and self._was_playing and not ctx.settings.lockstep:
            turns = max(MIN_TURNS, len(pairs) // COUNTED_AT_ONCE)
            turn = slice(ctx.steps_taken % turns, None, turns)
        self._was_playing = playing
        found = [publisher.due(pub_ctx) for _, publisher in pairs[turn]]
        if found != self._is_due[turn]:
            self._is_due[turn] = found
            self._due = list(compress(pairs, self._is_due))
        return self._due

"""Polls subscriptions for their messages, without an executor.

A command takes effect only at a step or in a service call, so it can wait in the middleware until
then. An executor would wake for each message, and Humble's would go through every subscription to
find it.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from operator import itemgetter
from typing import Any, Protocol

from rclpy.node import Node

IDLE_POLL_GAP = 2e-4  # s of real time between polls of the unused topics, for each of them
ROS_OWN = ("use_sim_time", "start_type_description_service")  # parameters


class Source(Protocol):
    def take(self) -> list[tuple[int, Any]]:
        """The waiting messages, oldest first, each after its time of arrival in ns."""

    def connected(self) -> bool: ...

    def deliver(self, message: Any) -> None: ...


class PollingNode(Node):
    """A node that keeps some of its subscriptions, and their event handlers, from its executor."""

    def __init__(self, name: str) -> None:
        self.polled: set[object] = set()
        self.polled_events: set[object] = set()
        self.shows_events = True
        # Only by declaring them does rclpy tell which parameters a node was started with.
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self.given = [name for name in self.get_parameters_by_prefix("") if name not in ROS_OWN]
        for name in self.given:
            self.undeclare_parameter(name)

    @property
    def subscriptions(self) -> Iterator[Any]:
        return (each for each in super().subscriptions if each not in self.polled)

    @property
    def waitables(self) -> Iterator[Any]:
        hidden = set() if self.shows_events else self.polled_events
        return (each for each in super().waitables if each not in hidden)


class SubscriptionPoller:
    """Most of a fleet's input topics never get a publisher. Those are polled less often."""

    def __init__(self) -> None:
        self._used: dict[Source, None] = {}
        self._unused: dict[Source, None] = {}
        self._idle_polled = 0.0

    def add(self, source: Source) -> None:
        self._unused[source] = None

    def use(self, source: Source) -> None:
        self._unused.pop(source, None)
        self._used[source] = None

    def remove(self, source: Source) -> None:
        self._used.pop(source, None)
        self._unused.pop(source, None)

    def poll(self, everything: bool = False) -> None:
        """Delivers the waiting messages in their order of arrival."""
        taken = [(*pair, source) for source in self._used for pair in source.take()]
        now = time.monotonic()
        if everything or now - self._idle_polled >= IDLE_POLL_GAP * len(self._unused):
            self._idle_polled = now
            for source in list(self._unused):
                if (pairs := source.take()) or source.connected():
                    taken += [(*pair, source) for pair in pairs]
                    self.use(source)
        taken.sort(key=itemgetter(0))
        for _, message, source in taken:
            source.deliver(message)

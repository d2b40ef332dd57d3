"""Queues the node's service requests, runs long ones in slices, and retries replies that fail.

An executor wants a reply as soon as its callback returns, and drops one that the middleware
refuses. Here the executor only hands over each request, and the node's loop does the rest.
"""

from __future__ import annotations

import time
import warnings
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

DEPTH = 100  # requests that may wait in the middleware, and replies that it keeps to repeat
LONG = 1.0  # s of real time after which a request can be ended
FIRST_RETRY, LAST_RETRY = 0.01, 30.0  # s of real time after a reply was first refused

# It returns the response, a generator that works in slices and returns it, or a future of it. A
# generator that yields a future leaves the queue until that is done, and time goes on meanwhile.
Handler = Callable[[Any, Any], Any]


@dataclass
class _Call:
    name: str
    handle: Handler
    request: Any
    response: Any
    send: Callable[[Any], None]
    arrived: float
    work: Generator[Future[Any] | None, None, Any] | None = None
    refused: float = 0.0  # when its reply first was
    retry: float = 0.0


class ServiceQueue:
    def __init__(self, node: Node, prepare: Callable[[], None], warn: Callable[..., None]) -> None:
        """`prepare` is called before each request is handled."""
        self._node, self._prepare, self._warn = node, prepare, warn
        self._queue: deque[_Call] = deque()
        self._waiting: list[tuple[Future[Any], _Call]] = []
        self._unsent: list[_Call] = []
        self._interruption = (0.0, "")  # its time and cause
        self._current: _Call | None = None
        self.arrivals = 0

    @property
    def busy(self) -> bool:
        """Whether a request has begun and is not finished."""
        return bool(self._queue) and self._queue[0].work is not None

    def advertise(
        self, kind: type, name: str, handle: Handler, interrupts: bool = False, queued: bool = True
    ) -> None:
        """Serves `unisim/<name>`.

        A request that `interrupts` ends the long ones before it. One that is not `queued` does
        not wait for those.
        """
        name, requests = f"unisim/{name}", []

        def receive(request: Any, response: Any) -> Any:
            requests.append(request)
            return response

        def accept(response: Any, header: Any) -> None:
            request, now = requests.pop(), time.monotonic()
            call = _Call(name, handle, request, response, lambda reply: send(reply, header), now)
            self.arrivals += 1
            if interrupts:
                self.interrupt(name)
            if not queued:
                self._advance(call)
                return
            self._queue.append(call)
            if not self.busy:
                self.work()

        # rclpy only warns of a reply that could not be sent.
        warnings.filterwarnings("error", "failed to send response", RuntimeWarning)
        qos = QoSProfile(depth=DEPTH)
        service = self._node.create_service(kind, name, receive, qos_profile=qos)
        send, service.send_response = service.send_response, accept

    def interrupt(self, cause: str) -> None:
        """Ends each request that has come so far, once it has taken LONG."""
        self._interruption = (time.monotonic(), cause)

    def watch(self) -> Callable[[], str]:
        """For the request in hand, a thread-safe function that says what has ended it, if any."""
        arrived = self._current.arrived if self._current else time.monotonic()

        def ended_by() -> str:
            when, cause = self._interruption
            return cause if when > arrived and time.monotonic() - arrived > LONG else ""

        return ended_by

    def work(self) -> None:
        """Handles the waiting requests, up to the end of a slice of a long one."""
        while self._waiting and self._waiting[0][0].done():
            self._queue.append(self._waiting.pop(0)[1])
        while self._queue and self._advance(self._queue[0]):
            self._queue.popleft()
        if self._unsent:
            unsent, self._unsent = self._unsent, []
            for call in unsent:
                self._reply(call)

    def _advance(self, call: _Call) -> bool:
        """Whether `call` leaves the queue."""
        self._current = call
        if call.work is None:
            self._prepare()
            call.response = call.handle(call.request, call.response)
            if isinstance(call.response, Generator):
                call.work = call.response
        if call.work is not None:
            try:
                if awaited := next(call.work):
                    self._waiting.append((awaited, call))
                return awaited is not None
            except StopIteration as end:
                call.response = end.value
        self._reply(call)
        return True

    def _reply(self, call: _Call) -> None:
        """Fast DDS refuses a reply until it has discovered the client's reader."""
        now = time.monotonic()
        if isinstance(call.response, Future) and call.response.done():
            call.response = call.response.result()
        if isinstance(call.response, Future) or now < call.retry:
            self._unsent.append(call)
            return
        try:
            call.send(call.response)
        except (RuntimeError, RuntimeWarning, SystemError) as error:
            call.refused = call.refused or now
            if (waited := now - call.refused) < LAST_RETRY:
                call.retry = now + max(FIRST_RETRY, waited / 2)
                self._unsent.append(call)
            else:
                cause = error.__cause__ or error
                self._warn("reply", call.name, f"A client of {call.name} got no reply: {cause}")

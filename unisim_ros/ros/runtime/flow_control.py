"""Keeps a burst of messages from overflowing the sockets of readers on this machine.

Linux gives a socket 208 KB by default, which holds some 90 odometry messages. A fleet's step sends
more, and faster than a reader on a busy machine is woken. DDS repeats what is lost, but only after
a heartbeat, and holds back the topic's later messages until then.
"""

from __future__ import annotations

import time
from pathlib import Path

SOCKETS = Path("/proc/net/udp")
FIRST_PORT, PORTS_EACH = 7400, 250  # of each domain, by the RTPS standard
# Bytes that may wait in a socket. Linux frees those that have been read only a quarter of the
# buffer at a time, so that quarter cannot be counted on.
CAPACITY = 150_000
FIRST_BURST = 100_000  # bytes that a round sends without a look at the sockets
FULL = 50_000  # bytes waiting in a socket, beyond which the next burst waits
OVERHEAD = 900  # bytes that Linux adds to a datagram, whose own size it may double
MAX_WAIT = 0.05  # s of real time that one round of publishing may wait in all
MIN_NAP, MAX_NAP = 2e-4, 2e-3  # s between two looks, which grows with the wait


class FlowControl:
    def __init__(self, domain: int) -> None:
        first = FIRST_PORT + PORTS_EACH * domain
        self._ports = {b"%04X" % port for port in range(first, first + PORTS_EACH)}
        # The sockets that a wait has not helped. A reader that is only busy needs a second one.
        self._slow: dict[bytes, int] = {}
        self._stuck: dict[bytes, int] = {}
        self.begin_round()

    def begin_round(self) -> None:
        self._room, self._wait_left = FIRST_BURST, MAX_WAIT

    def before_sending(self, size: int) -> None:
        if self._room < 0 < self._wait_left:
            self._room = CAPACITY - self._wait()
        self._room -= OVERHEAD + 2 * size

    def _wait(self) -> int:
        """Returns the most bytes that then wait in a socket that is being read."""
        first = waiting = self._sockets()
        self._slow, self._stuck = _unread(self._slow, waiting), _unread(self._stuck, waiting)
        began = time.monotonic()
        while any(size > FULL and inode not in self._stuck for inode, size in waiting.items()):
            if time.monotonic() - began > self._wait_left:
                self._stuck |= _unread(self._slow, waiting)
                self._slow = _unread(first, waiting)
                break
            time.sleep(min(max(MIN_NAP, time.monotonic() - began), MAX_NAP))
            waiting = self._sockets()
        self._wait_left -= time.monotonic() - began
        return max((size for size in waiting.values() if size <= FULL), default=0)

    def _sockets(self) -> dict[bytes, int]:
        """The bytes that wait in each, by its inode."""
        try:
            with open(SOCKETS, "rb", buffering=0) as file:
                rows = [line.split() for line in file.readall().splitlines()[1:]]
        except OSError:  # some sandboxes lack it
            return {}
        return {row[9]: int(row[4][9:], 16) for row in rows if row[1][-4:] in self._ports}


def _unread(before: dict[bytes, int], now: dict[bytes, int]) -> dict[bytes, int]:
    """The full sockets that have not shrunk. A frozen reader's grows until it overflows."""
    return {inode: now[inode] for inode, size in before.items() if FULL < size <= now.get(inode, 0)}

"""How often a job may run, so that it takes a bounded share of the stepping thread."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

SPARE = 4  # a simulation that keeps its pace can spare this many times the share
REFRESH = 0.5  # s of real time after which a job runs although the simulation has not changed


class Pace:
    def __init__(self, period: float, share: float) -> None:
        self._period, self._share = period, share
        self._began, self._cost = -math.inf, 0.0
        self._shown: object = None

    def due(self, now: float, version: object, hurried: bool) -> bool:
        """`version` differs whenever there is something new to show."""
        wait = self._cost / self._share / (1 if hurried else SPARE)
        least = self._period if version != self._shown else max(self._period, REFRESH)
        return now - self._began >= max(wait, least)

    def hasten(self) -> None:
        self._began = -math.inf

    @contextmanager
    def run(self, now: float, version: object) -> Iterator[None]:
        self._began, self._shown, used = now, version, time.thread_time()
        yield
        # One slow round, as when a viewer's scene is first built, must not hold up the next.
        cost = time.thread_time() - used
        self._cost = min(cost, 2 * self._cost + 1e-4)

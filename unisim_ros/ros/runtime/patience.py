"""Reports a wait for another program: with warnings at first, and then by failing the run."""

from __future__ import annotations

import time
from collections.abc import Callable

from unisim_ros.ros.runtime.context import NodeContext

WARN_AFTER = 2.0  # s of real time


class Patience:
    def __init__(self, ctx: NodeContext, kind: str) -> None:
        self._ctx, self._kind = ctx, kind
        self.since = time.monotonic()  # when the wait began

    def check(
        self, now: float, timeout: float, describe: Callable[[float], str], advice: str = ""
    ) -> None:
        """`describe` is given the seconds of the wait. A `timeout` of 0 is never."""
        ctx, waited = self._ctx, now - self.since
        if 0 < timeout <= waited:
            ctx.log.error(f"{describe(waited)}: the run has failed. {advice}".rstrip())
            ctx.exit(1)
        elif waited >= WARN_AFTER:
            ctx.warn(self._kind, None, f"{describe(waited)}: still waiting. {advice}".rstrip())

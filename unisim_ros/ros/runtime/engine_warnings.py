"""Puts the engine's warnings in the node's log: an unreachable goal, a script that failed."""

from __future__ import annotations

import warnings

from unisim_ros.engine import DivergenceWarning, GoalWarning, ScriptWarning
from unisim_ros.ros.runtime.context import NodeContext


def log_warnings(ctx: NodeContext) -> None:
    """For the rest of the process."""

    def show(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        ctx.warn(category.__name__, str(message), str(message))

    warnings.showwarning = show
    for category in (DivergenceWarning, GoalWarning, ScriptWarning):
        warnings.simplefilter("always", category)  # the same can happen again after a reset

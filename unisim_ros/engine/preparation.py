"""Gets a GPU's kernels ready on another thread, so that a running world need not wait for them."""

from __future__ import annotations

import threading
from concurrent.futures import Future
from dataclasses import replace
from functools import lru_cache

from unisim_ros.backends import Backend, CpuBackend
from unisim_ros.engine import backend_trial
from unisim_ros.engine.placement import posed
from unisim_ros.engine.world.agents import Agents
from unisim_ros.scenario import AgentSpec


class Preparation:
    """Runs the self-test on a sample of the agents, which compiles all that they launch."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._begun: dict[frozenset[object], Future[None]] = {}

    def prepare(self, agents: Agents, newcomer: AgentSpec | None) -> Future[None]:
        future: Future[None] = Future()
        if isinstance(self._backend, CpuBackend):
            future.set_result(None)
            return future
        if newcomer is not None:
            agents = agents.with_agent(posed(agents.scene.scenario, newcomer))
        kinds = frozenset((*map(_kind_of, agents.specs.specs), *agents.groups))
        if self._begun.setdefault(kinds, future) is future:
            arguments = self._backend, agents, future
            threading.Thread(
                target=_check, args=arguments, name="unisim_trial", daemon=True
            ).start()
        return self._begun[kinds]


@lru_cache(maxsize=4096)
def _kind_of(spec: AgentSpec) -> AgentSpec:
    """The same for agents that differ only in who and where they are."""
    goal = spec.goal and (0.0, 0.0)
    return replace(spec, name=None, namespace=None, x=0.0, y=0.0, theta=0.0, goal=goal)


def _check(backend: Backend, agents: Agents, future: Future[None]) -> None:
    try:
        backend_trial.check_agents(backend, agents)
        future.set_result(None)
    except BaseException as error:
        future.set_exception(error)

"""A fleet's trajectory under given actions, and the gradients of a loss on that trajectory."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from unisim_ros.engine import (
    DIFFERENTIATING,
    DivergenceWarning,
    InputError,
    Simulation,
    Work,
    divergence_message,
)
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, wrap
from unisim_ros.engine.tape import STATE, Tape
from unisim_ros.scenario.parsing.errors import suggestion

MAX_AGENT_STEPS = 5_000_000  # each takes about 600 bytes at the peak
MAX_STEPS = 100_000
LEAST_MARGIN = 1e-3  # m

Arrays = Mapping[str, ArrayLike]
_OF_SHAPE = ("radius", "height")  # parameters that a loss can depend on directly


class Clearance(NamedTuple):
    cost: Floats  # (frames, agents); two agents share the cost of their pair equally
    partials: dict[str, Floats]  # of its sum, for `Rollout.backward`


class Gradients(NamedTuple):
    actions: Floats  # (steps, agents, width)
    start: dict[str, Floats]  # (agents,), for each name in STATE
    parameters: dict[str, Floats]  # (agents,), for each key that was asked for


class Rollout:
    """What `sim` would do, were it given each step's raw actions and nothing blocked an agent.

    `actions` is (steps, agents, width). `start` and `parameters` replace values of the state and of
    the agents' keys; `sim` does not change. In a batch, each agents axis is (worlds, agents).
    """

    def __init__(
        self,
        sim: Simulation,
        actions: ArrayLike,
        start: Arrays | None = None,
        parameters: Arrays | None = None,
    ) -> None:
        if not isinstance(sim, Simulation):
            raise InputError(f"sim must be a Simulation, got {type(sim).__name__}")
        _check_differentiable(sim)
        self._shape, self._count = sim.state.x.shape, sim.state.x.size
        rows = self._read_actions(actions, sim.action_width)
        first = {name: getattr(sim.state, name) for name in STATE}
        for name, values in _named(start, "start", STATE).items():
            first[name] = _fitted(values, self._shape, f"start[{name!r}]", checks.LARGEST)
        first["theta"] = wrap(first["theta"])

        backend = sim.backend_for(Work(DIFFERENTIATING * self._count, len(rows), "gradients"))
        self._copy = copy = Simulation.from_snapshot(sim.snapshot(), backend)
        for key, values in _named(parameters, "parameters").items():
            copy.set_parameter(key, values)
        self._tape = Tape.of(
            copy, np.reshape(list(first.values()), (len(STATE), self._count)), rows
        )
        self._tape.states.flags.writeable = False
        self.states: dict[str, Floats] = dict(zip(STATE, map(self._shown, self._tape.states)))
        """(frames, agents) for each name in STATE. Frame k is the state after k steps."""
        if self._tape.diverging.any():
            self._warn_of(int(self._tape.diverging.argmax()))

    def clearance(self, margin: float, weight: float = 1.0) -> Clearance:
        """`weight` times (1 - gap / margin)^2, for each pair and wall with a gap below `margin`."""
        weight = checks.number(weight, "weight")
        cost, partials = self._tape.clearance(checks.number(margin, "margin", LEAST_MARGIN))
        weighted = {name: self._shown(weight * values) for name, values in partials.items()}
        return Clearance(self._shown(weight * cost), weighted)

    def backward(self, *partials: Arrays, parameters: Iterable[str] = ()) -> Gradients:
        """The gradients of a sum of losses, each given by its derivatives by `states`."""
        keys, frames = checks.listed(parameters, "parameters"), self._tape.frames
        for key in keys:
            self._copy.parameter(key)  # refuses one that this fleet lacks
        by_state = np.zeros((len(STATE), frames, self._count))
        direct = {key: np.zeros(self._count) for key in keys}
        for loss in partials:
            for name, given in _named(loss, "partials", (*STATE, *_OF_SHAPE)).items():
                values = checks.floats(given, f"partials[{name!r}]")
                if values.shape != (frames, *self._shape) or not np.isfinite(values).all():
                    raise InputError(
                        f"partials[{name!r}] must be finite and have the shape of the states, "
                        f"{(frames, *self._shape)}, got {values.shape}"
                    )
                if name in STATE:
                    by_state[STATE.index(name)] += values.reshape(frames, self._count)
                elif name in direct:
                    direct[name] += values.sum(axis=0).ravel()
        by_action, by_start, by_parameter = self._tape.backward(by_state, keys)
        return Gradients(
            by_action.reshape(frames - 1, *self._shape, by_action.shape[-1]),
            dict(zip(STATE, self._shown(by_start))),
            {key: self._shown(by_parameter.get(key, direct[key])) for key in keys},
        )

    def _shown(self, values: Floats) -> Floats:
        return values.reshape((*values.shape[:-1], *self._shape))

    def _read_actions(self, given: ArrayLike, width: int) -> Floats:
        actions, each = checks.floats(given, "actions"), (*self._shape, width)
        if actions.shape[1:] != each:
            axes = "steps, worlds, agents" if len(self._shape) > 1 else "steps, agents"
            raise InputError(
                f"actions must be ({axes}, width), here (steps, {', '.join(map(str, each))}), "
                f"got shape {actions.shape}"
            )
        if len(actions) > MAX_STEPS or len(actions) * self._count > MAX_AGENT_STEPS:
            raise InputError(
                f"a rollout has at most {MAX_STEPS:,} steps and {MAX_AGENT_STEPS:,} agent steps, "
                f"got {len(actions):,} steps of {self._count:,} agents"
            )
        if not (finite := np.isfinite(actions)).all():
            where = ", ".join(map(str, np.unravel_index(finite.argmin(), actions.shape)))
            raise InputError(f"actions[{where}] is NaN or infinite")
        return actions.reshape(len(actions), self._count, width)

    def _warn_of(self, place: int) -> None:
        agents, single = self._copy.agents, self._copy.worlds is None
        world, agent = divmod(place, len(agents))
        who = agents.name_of(agents.ids[agent]) + ("" if single else f" in world {world}")
        text = divergence_message(who, int(self._tape.substeps[place]), self._copy.dt)
        warnings.warn(f"in this rollout, {text}", DivergenceWarning, stacklevel=3)


def _check_differentiable(sim: Simulation) -> None:
    agents = sim.agents
    for fault in sim.faults():
        if fault.sensor is None:
            raise InputError(
                f"{agents.name_of(fault.id)} has the fault {fault.kind}, which has no gradients; "
                "end it with clear_faults"
            )
    for id in agents.ids_where(lambda spec: spec.dynamics is not None)[:1]:
        raise InputError(f"{agents.name_of(id)} has dynamics, which have no gradients")
    for id in agents.ids_where(lambda spec: spec.driver != "command")[:1]:
        raise InputError(
            f"{agents.name_of(id)} has driver: {agents.spec(id).driver}, which has no gradients; "
            "give it driver: command, and actions of its own"
        )


def _named(given: Any, what: str, known: tuple[str, ...] | None = None) -> Arrays:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"{what} must be a dict of arrays by name, got {type(given).__name__}")
    for name in given:
        if known and name not in known:
            advice = suggestion(str(name), known) or f"; there are {', '.join(known)}"
            raise InputError(f"{what} has the unknown name {name!r}{advice}")
    return given


def _fitted(given: ArrayLike, shape: tuple[int, ...], name: str, largest: float) -> Floats:
    values = checks.floats(given, name)
    if not (abs(values) <= largest).all():
        raise InputError(f"{name} must be finite and at most {largest:g} in size")
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise InputError(f"{name} must broadcast to {shape}, got shape {values.shape}") from None

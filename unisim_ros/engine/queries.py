"""Who collides first? Among given agents, or in a copy of a live world."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unisim_ros.backends import Backend
from unisim_ros.engine import checks
from unisim_ros.engine.arithmetic import Floats, Ints
from unisim_ros.engine.codes import NEVER, Driver, EventKind, Integrator, Mark, Trait
from unisim_ros.engine.columns import Table
from unisim_ros.engine.inputs import InputError
from unisim_ros.engine.questions import (
    MAX_AGENT_STEPS,
    MAX_STEPS,
    Agents,
    count_steps,
    read_agents,
    read_controls,
    read_plans,
    repeated,
)
from unisim_ros.engine.selection import select_backend
from unisim_ros.engine.snapshot import Snapshot, checked, restore
from unisim_ros.engine.stepper import History, Stepper, TooManyContacts
from unisim_ros.engine.world import World
from unisim_ros.scenario import Contacts, Scenario

__all__ = [
    "MAX_AGENT_STEPS",
    "MAX_STEPS",
    "Prediction",
    "find_first_collision",
    "predict_among",
    "predict_live",
]

DEFAULT_HORIZON = 5.0  # s

Pairs = list[tuple[int, int]]


@dataclass(frozen=True)
class Prediction:
    collides: bool = False
    step: int = 0  # step k covers the time after (k - 1) dt, up to k dt
    time: float = 0.0  # s from the start of the query
    pairs: Pairs = field(default_factory=list)
    touching: Pairs = field(default_factory=list)  # contacts that were open, and do not count
    from_step: int = 0


def find_first_collision(
    agents: Agents,
    controls: Any,
    dt: float,
    steps: int,
    *,
    integrator: str = "euler",
    continuous: bool = False,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> tuple[int, Pairs] | None:
    """The earliest step at which discs touch and all pairs that do, by id and sorted; or None.

    `agents` are mappings with `id`, `x`, `y`, `theta` and `radius`. `controls[i][k]` is the
    (v, omega) of `agents[i]` in step k + 1. Step 0 is the start.
    """
    ids, table = read_agents(agents)
    dt, steps = checks.positive(dt, "dt"), checks.whole(steps, "steps")
    samples = read_controls(controls, len(ids), steps)
    table["first_sample"] = np.arange(len(ids)) * samples.shape[1]
    table["sample_count"] = np.full(len(ids), samples.shape[1])
    chosen = select_backend(backend, threads, len(ids) * steps)
    found = _among(ids, table, samples, dt, steps, integrator, continuous, chosen, None)
    return (found.step, found.pairs) if found.collides else None


def predict_among(
    agents: Agents,
    plans: Mapping[Any, ArrayLike],
    *,
    dt: float,
    steps: int = 0,
    horizon: float = 0.0,
    integrator: str = "euler",
    continuous: bool = False,
    only: Sequence[int] = (),
    backend: str | Backend = "auto",
    threads: int | None = None,
    cancelled: Callable[[], bool] | None = None,
    limit: bool = False,
) -> Prediction:
    """`find_first_collision` with plans by id. An agent without one stands still."""
    ids, table = read_agents(agents)
    dt = checks.positive(dt, "dt")
    steps = count_steps(steps, horizon, dt, len(ids), limit)
    place_of = {id: place for place, id in enumerate(ids.tolist())}

    def places(wanted: Sequence[Any]) -> Ints:
        if unknown := [id for id in wanted if not (np.isscalar(id) and id in place_of)]:
            raise InputError(f"there is no agent with id {unknown[0]!r}")
        return np.array([place_of[id] for id in wanted], np.int64)

    samples, first, count = read_plans(plans, steps)
    for name, values in (("first_sample", first), ("sample_count", count)):
        table[name] = np.zeros(len(ids), np.int64)
        table[name][places(list(plans))] = values
    if only := checks.listed(only, "only"):
        table["traits"] = np.full(len(ids), 1 << Trait.UNWATCHED)
        table["traits"][places(only)] = 0
    chosen = select_backend(backend, threads, len(ids) * steps)
    return _among(ids, table, samples, dt, steps, integrator, continuous, chosen, cancelled)


def predict_live(
    snapshot: Snapshot,
    plans: Mapping[Any, ArrayLike] | None = None,
    *,
    dt: float = 0.0,
    steps: int = 0,
    horizon: float = 0.0,
    only: Sequence[int | str] = (),
    backend: str | Backend = "auto",
    threads: int | None = None,
    cancelled: Callable[[], bool] | None = None,
    limit: bool = False,
) -> Prediction:
    """Steps a copy of a world until a contact begins.

    A plan, by id or name, replaces that agent's driver. Live commands of the others are held.
    """
    plans, scene = {} if plans is None else plans, checked(snapshot).prepared_scene()
    dt = checks.number(dt, "dt", 0) or scene.scenario.dt
    agents = len(snapshot.arrays["id"])
    steps = count_steps(steps, horizon or (0 if steps else DEFAULT_HORIZON), dt, agents, limit)
    samples, first, count = read_plans(plans, steps)
    world = World(scene, select_backend(backend, threads, agents * steps))
    restore(world, snapshot)
    roster, stepper, columns = world.roster, world.stepper, world.stepper.columns

    ids = roster.ids_of(list(plans), "the keys of plans")
    if (twice := repeated(ids)) is not None:
        raise InputError(f"{roster.name_of(twice)} has two plans")
    for name in ("command_until", "desired_until"):
        columns.write(None, **{name: np.where(columns.read(name) > stepper.age, NEVER, 0)})
    columns.write(
        roster.index_of(ids),
        first_sample=first,
        sample_count=count,
        command_until=NEVER,
        driver=Driver.COMMAND,
    )
    watched = roster.ids_of(only, "only")
    roster.index_of(watched)  # refuses an unknown id
    if len(watched):
        unwatched = ~np.isin(roster.ids, watched)
        columns.write(None, traits=columns.read("traits") | unwatched << np.int64(Trait.UNWATCHED))
    stepper.memory.load("plans", samples)
    stepper.memory.set(dt=dt, plan_start=stepper.age)
    stepper.survey()

    a, b, marks = stepper.history().encounters.T
    is_open = (marks >> Mark.TOUCHING & 1 == 1) & _concerns(watched, a, b)
    start = Prediction(touching=_pairs(a[is_open], b[is_open]), from_step=world.steps)
    try:
        found = _search(stepper, steps, watched, cancelled)
    except TooManyContacts as error:
        raise InputError(str(error)) from None
    if found is None:
        return start
    step, fraction, a, b = found
    time = (step - 1 + fraction) * dt
    return dataclasses.replace(start, collides=True, step=step, time=time, pairs=_pairs(a, b))


def _among(
    ids: Ints,
    table: Table,
    samples: Floats,
    dt: float,
    steps: int,
    integrator: str,
    continuous: bool,
    backend: Backend,
    cancelled: Callable[[], bool] | None,
) -> Prediction:
    names = [known.name.lower() for known in Integrator]
    if integrator not in names:
        raise InputError(f"integrator must be one of {', '.join(names)}, got {integrator!r}")
    contacts = Contacts(continuous=checks.flag(continuous, "continuous"), near_miss=0.0)
    if len(ids) < 2:
        return Prediction()
    stepper = Stepper(backend, Scenario(dt=dt, integrator=integrator, contacts=contacts))
    # The engine's ids are the places in the list. Its first step is one of standing still.
    places = np.arange(len(ids))
    table = {**table, "id": places, "command_until": np.full(len(ids), NEVER)}
    stepper.load(table, History(min_separation=0.0, min_clearance=0.0))
    stepper.memory.load("plans", samples)
    stepper.memory.set(plan_start=1)
    watched = places[table["traits"] == 0] if "traits" in table else places[:0]
    try:
        found = _search(stepper, steps + 1, watched, cancelled)
    except TooManyContacts:
        raise InputError(
            f"more than {contacts.max_contacts:,} pairs touch, or are within one step's travel of "
            "each other; spread the agents out, or use a smaller dt"
        ) from None
    if found is None:
        return Prediction()
    step, fraction, a, b = found
    return Prediction(True, step - 1, max(step - 2 + fraction, 0.0) * dt, _pairs(ids[a], ids[b]))


def _search(
    stepper: Stepper, steps: int, watched: Ints, cancelled: Callable[[], bool] | None
) -> tuple[int, float, Ints, Ints] | None:
    """The first step with a collision, from 1; the earliest time within it; and its pairs."""
    start = stepper.age
    stepper.memory.set(halt_on_collision=1)
    while stepper.age < start + steps:
        if cancelled and cancelled():
            raise InputError("the query was cancelled")
        stepper.events.clear()
        if not stepper.advance(start + steps - stepper.age):
            continue
        events = stepper.events[0]
        events = events[events["kind"] == EventKind.COLLISION]
        events = events[_concerns(watched, events["a"], events["b"])]
        return stepper.age - start, float(events["fraction"].min()), events["a"], events["b"]
    return None


def _concerns(watched: Ints, a: Ints, b: Ints) -> Any:
    return np.isin(a, watched) | np.isin(b, watched) | (len(watched) == 0)


def _pairs(a: Ints, b: Ints) -> Pairs:
    return sorted(zip(np.minimum(a, b).tolist(), np.maximum(a, b).tolist()))

"""Steps copies of a world, one per candidate set of plans, until each has its first collision."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Backend
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.enums import NEVER, Driver, EncounterFlag, EventKind, Trait
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.buffers import TooManyContacts
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.features import FEATURES
from unisim_ros.engine.queries.arguments import repeated
from unisim_ros.engine.results import NO_EVENTS, Snapshot, fetched, joined
from unisim_ros.engine.step.stepper import History, Stepper
from unisim_ros.engine.world.late_commands import COMMAND_COLUMNS
from unisim_ros.engine.world.snapshot import regrouped, restore, scene_of
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import Scenario

AGENTS_AT_ONCE = 100_000  # in all copies, which bounds the memory
STEPS_AT_ONCE = 25  # of many copies, before asking whether all have collided

Pairs = list[tuple[int, int]]
Plans = Mapping[Any, Floats]
Answer = TypeVar("Answer")


class Hit(NamedTuple):
    step: int  # from 1
    fraction: float  # the earliest time within that step
    a: Ints
    b: Ints


class Divergence(NamedTuple):
    name: str
    substeps: int


class Overcrowded(InputError):
    """The copies have more than `max_contacts` between them."""


@dataclass(frozen=True)
class Search:
    steps: int
    backend: Backend
    cancelled: Callable[[], bool] | None = None
    # For each chunk of live candidates: whether `only` has none of the agents with plans.
    left_out: set[bool] = field(default_factory=set)

    def among(
        self, options: Scenario, table: Table, samples: Floats, watched: Ints, copies: int = 1
    ) -> list[Hit | None]:
        """Searches among discs whose ids are their indices. They stand still in the first step.

        The columns of `table` have an entry per disc, or per disc in each copy.
        """
        batch, count = Batch(np.zeros(copies)), len(table["x"])
        if len(watched):
            table = {**table, "traits": _unwatched(np.arange(count), watched)}
        if copies > 1:
            table = {n: np.broadcast_to(c, (copies, count)) for n, c in table.items()}
            table["world"] = np.repeat(batch.indices(), count)
        table = {**table, "id": batch.kernel_ids(np.arange(count))}
        columns = {name: column.reshape(-1) for name, column in table.items()}
        stepper = Stepper(Memory(self.backend), options)
        unmeasured = History(min_separation=0.0, min_clearance=0.0)
        stepper.load({**columns, "command_until": NEVER}, unmeasured, batch)
        stepper.load_plans(samples, delay=1)
        try:
            return self._run(stepper, self.steps + 1, watched, copies)[0]
        except TooManyContacts:
            raise Overcrowded(
                f"more than {options.contacts.max_contacts:,} pairs touch, or are within one "
                "step's travel of each other; spread the agents out, or use a smaller dt"
            ) from None

    def live(
        self,
        snapshot: Snapshot,
        candidates: Sequence[Plans],
        dt: float,
        only: Sequence[int | str],
        actions: bool,
    ) -> list[tuple[Pairs, Hit | None, Divergence | None]]:
        """For each candidate: the contacts open already, the first new ones, and who diverged."""
        world, copies = World(scene_of(snapshot), self.backend, FEATURES), len(candidates)
        if copies > 1:
            snapshot = regrouped(snapshot, np.zeros(copies, np.int64), single=False)
        restore(world, snapshot)
        agents, stepper = world.agents, world.stepper
        width = len(COMMAND_COLUMNS) if agents.has("motion") else 2
        needed = agents.action_widths if actions else None

        def indices_of(plans: Plans) -> Ints:
            ids = agents.ids_of(list(plans), "the keys of plans")
            if (twice := repeated(ids)) is not None:
                raise InputError(f"{agents.name_of(twice)} has two plans")
            indices = agents.index_of(ids)
            for id, index, plan in zip(ids, indices, plans.values()):
                if needed is not None and plan.shape[1] < needed[index]:
                    raise InputError(
                        f"the actions of {agents.name_of(id)} need {needed[index]} numbers"
                    )
            return indices

        samples, indices, planned = packed(candidates, indices_of, len(agents), width)
        for name in ("command_until", "desired_until"):
            world.write(None, **{name: np.where(world.read(name).ravel() > stepper.age, NEVER, 0)})
        world.write(indices, **planned, command_until=NEVER, driver=Driver.COMMAND)
        if agents.has("motion"):
            world.write(indices, **{"motion.raw": actions})
        watched = agents.ids_of(only, "only")
        agents.index_of(watched)  # refuses an unknown id
        if len(watched):
            if len(indices):
                self.left_out.add(not np.isin(agents.ids[indices % len(agents)], watched).any())
            traits = world.read("traits") | _unwatched(agents.ids, watched)
            world.write(None, traits=traits.reshape(-1))
        stepper.load_plans(samples, width=width)
        stepper.set_dt(dt)

        a, b, marks = stepper.encounters().T
        is_open = (marks >> EncounterFlag.TOUCHING & 1 == 1) & (b >> world.batch.id_bits == 0)
        is_open &= _concerns(watched, a, b)
        touching, start = pairs(a[is_open], b[is_open]), stepper.age
        try:
            hits, diverged = self._run(stepper, self.steps, watched, copies)
        except TooManyContacts as error:
            raise Overcrowded(str(error)) from None
        lost: list[Divergence | None] = [None] * copies
        for event in np.sort(diverged, order=["age", "a"]):
            copy, step = int(event["world"]), int(event["age"]) - start + 1
            # Among others, a copy goes on after its collision.
            if lost[copy] is None and ((hit := hits[copy]) is None or step <= hit.step):
                lost[copy] = Divergence(agents.name_of(event["a"]), int(event["value"]))
        return [(touching, hit, divergence) for hit, divergence in zip(hits, lost)]

    def _run(
        self, stepper: Stepper, steps: int, watched: Ints, copies: int
    ) -> tuple[list[Hit | None], NDArray[Any]]:
        """Each copy's first collision, and the events `diverged` of all."""
        start, hits, diverged = stepper.age, dict[int, Hit](), []
        stepper.set_halt_on_collision(copies == 1)
        while (left := start + steps - stepper.age) and len(hits) < copies:
            if self.cancelled and self.cancelled():
                raise InputError("the query was cancelled")
            stepper.advance(left if copies == 1 else min(left, STEPS_AT_ONCE))
            events, stepper.status.events = fetched(stepper.status.events), []
            diverged.append(events[events["kind"] == EventKind.DIVERGED])
            events = events[events["kind"] == EventKind.COLLISION]
            events = events[_concerns(watched, events["a"], events["b"])]
            hits = {**_first_hits(events, start), **hits} if len(events) else hits
        return [hits.get(copy) for copy in range(copies)], joined(diverged, NO_EVENTS)


def in_chunks(
    candidates: Sequence[Plans], agents: int, ask: Callable[[Sequence[Plans]], Sequence[Answer]]
) -> list[Answer]:
    """The answers to all, asking about as many at once as memory and `max_contacts` allow."""
    each, answers = max(AGENTS_AT_ONCE // max(agents, 1), 1), list[Answer]()
    while some := candidates[len(answers) : len(answers) + each]:
        try:
            answers += ask(some)
        except Overcrowded:
            if len(some) == 1:
                raise
            each = len(some) // 2
    return answers


def packed(
    candidates: Sequence[Plans], indices_of: Callable[[Plans], Ints], agents: int, width: int
) -> tuple[Floats, Ints, Table]:
    """All samples in one array, the indices of the agents that have plans, and their columns."""
    known: dict[Any, Ints] = {}  # most candidates are for the same agents
    indices = []
    for copy, plans in enumerate(candidates):
        if (form := tuple((key, plan.shape[1]) for key, plan in plans.items())) not in known:
            known[form] = indices_of(plans)
        indices.append(known[form] + copy * agents)
    parts = [plan[:, :width] for plans in candidates for plan in plans.values()]
    counts = np.array([len(part) for part in parts], np.int64)
    firsts = np.cumsum(counts) - counts
    samples = np.zeros((counts.sum(), width))
    for first, part in zip(firsts.tolist(), parts):
        samples[first : first + len(part), : part.shape[1]] = part
    return samples, np.concatenate(indices), {"first_sample": firsts, "sample_count": counts}


def pairs(a: Ints, b: Ints) -> Pairs:
    return sorted(zip(np.minimum(a, b).tolist(), np.maximum(a, b).tolist()))


def _first_hits(collisions: Any, start: int) -> dict[int, Hit]:
    ordered = collisions[np.lexsort((collisions["age"], collisions["world"]))]
    world, age, fraction, a, b = (ordered[name] for name in ("world", "age", "fraction", "a", "b"))
    firsts = np.flatnonzero(np.diff(world, prepend=-1))
    ends = np.flatnonzero(np.diff(world, append=-1) | np.diff(age, append=-1)) + 1
    return {
        int(world[i]): Hit(int(age[i]) - start + 1, float(fraction[i:j].min()), a[i:j], b[i:j])
        for i, j in zip(firsts.tolist(), ends[np.searchsorted(ends, firsts, "right")].tolist())
    }


def _unwatched(ids: Ints, watched: Ints) -> Ints:
    return np.asarray(~np.isin(ids, watched) << np.int64(Trait.UNWATCHED))


def _concerns(watched: Ints, a: Ints, b: Ints) -> Any:
    return np.isin(a, watched) | np.isin(b, watched) | (len(watched) == 0)

"""Delta debugging: finds items that can be removed together, by trying ever smaller groups."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def next_trials(items: Sequence[T], answers: Sequence[bool], count: int) -> list[list[T]]:
    """Up to `count` lists of items to remove. Each is what comes next if those before it fail.

    `answers` says of each earlier trial whether its items could be removed. There is no next one
    once no single item can be added to the last such list. Where k of n items are needed, that
    takes about 2 k log2(n) trials.
    """
    search, trials = _search(len(items)), list[list[T]]()
    with suppress(StopIteration):
        trial = next(search)
        for answer in answers:
            trial = search.send(answer)
        while len(trials) < count:
            trials.append([items[index] for index in sorted(trial)])
            trial = search.send(False)
    return trials


def _search(count: int) -> Generator[frozenset[int], bool, None]:
    removed: set[int] = set()
    refused: set[frozenset[int]] = set()

    def remove(group: Sequence[int]) -> Generator[frozenset[int], bool, bool]:
        trial = frozenset(removed.union(group))
        if trial not in refused and (yield trial):
            removed.update(group)
            return True
        refused.add(trial)
        return False

    def bisect(group: range) -> Generator[frozenset[int], bool, None]:
        if group and not (yield from remove(group)) and len(group) > 1:
            yield from bisect(group[: len(group) // 2])
            yield from bisect(group[len(group) // 2 :])

    yield from bisect(range(count))
    # One removal can allow another, as that of a trigger allows that of the agent it acts on.
    before = None
    while before != len(removed):
        before = len(removed)
        for index in range(count):
            if index not in removed:
                yield from remove([index])

"""The host's side of the broad phase: whether it is up to date, and the search for the minima."""

from __future__ import annotations

import math
import struct

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.device.buffers import StepBuffers
from unisim_ros.engine.device.columns import Columns
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.device.status import MAKE_STALE, RESUME, Status
from unisim_ros.engine.step import stages

OVERCROWDING_THRESHOLD = 5000  # agents, below which testing all pairs is still quick
MAX_DISPLACED = layout.CONSTANTS["MAX_DISPLACED"]

_MOVED, _ADDED, _REMOVED = map(int, layout.enum("RowChangeKind"))
_pack_change = struct.Struct("=3q").pack
_DISPLACE = Launch("displace_agents"), Launch("list_displaced_pairs")
_BUILD = stages.build_broad_phase(moving=False)
_MEASURE = (*_BUILD, Launch("list_pairs"), Launch("measure_pairs"))


class BroadPhase:
    """A step rebuilds it when that is due. Between steps, `update` does.

    A few changed rows need no rebuild: see kernels/broadphase/displaced.hpp.
    """

    def __init__(
        self, memory: Memory, status: Status, columns: Columns, buffers: StepBuffers
    ) -> None:
        self._memory, self._status = memory, status
        self._columns, self._buffers = columns, buffers
        self._small_worlds = bool(memory.get("small_world"))  # whose steps may not be waited for
        self.valid = False
        self.changes: list[bytes] = []  # each a `RowChange` that the kernels have yet to see
        self.may_be_overcrowded = True  # nothing has been measured since the agents changed

    def invalidate(self) -> None:
        self.valid, self.changes = False, []
        self._status.amendments |= MAKE_STALE

    def note_moved(self, indices: Ints | None) -> None:
        """For agents whose place, speed or size has been written; None means all."""
        if indices is None or len(indices) > MAX_DISPLACED:
            return self.invalidate()
        for row in self._columns.rows_of(indices).tolist():
            self._note(_pack_change(_MOVED, row, 0))

    def note_added(self) -> None:
        self._note(_pack_change(_ADDED, self._columns.count - 1, 0))

    def note_removed(self, row: int) -> None:
        self._note(_pack_change(_REMOVED, row, self._columns.count))

    def _note(self, change: bytes) -> None:
        if not self.valid or self.changes[-1:] == [change]:  # a teleport has several writes
            return
        self.changes.append(change)
        if self._most_displaced() > MAX_DISPLACED or self._small_worlds:
            self.invalidate()

    def _most_displaced(self) -> int:
        return self._status.displaced + 2 * len(self.changes)

    def update(self) -> None:
        """Makes the spatial hash fit for searches. The next step lists the pairs of a new one."""
        if self.changes:
            self.send_changes()
        elif not self.valid:
            self.invalidate()
            self._status.amend()
            self._memory.run(_BUILD, self._columns.count)
            self.valid, self._status.displaced = True, 0

    def send_changes(self) -> None:
        changes, self._status.displaced = self.changes, self._most_displaced()
        self.changes = []
        try:
            self._memory.call(_DISPLACE, len(changes), b"".join(changes))
        except BaseException:  # such as Ctrl-C between its two launches
            self.invalidate()
            raise

    def check_overcrowding(self) -> None:
        """Raises `TooManyContacts` if a neighbour search would take quadratic time.

        Suggestions and sensors keep no pair list, so no full buffer would stop them.
        """
        if self.may_be_overcrowded and self._columns.count > OVERCROWDING_THRESHOLD:
            self.min_distances()
            self.may_be_overcrowded = False

    def min_distances(self) -> tuple[float, float]:
        """The least separation of two centres and clearance of two bodies, at any step's end."""
        status = self._status
        status.catch_up()
        if status.minima[0] < math.inf or self._columns.count <= self._memory.get("worlds.count"):
            return status.minima
        self.invalidate()
        status.amend()  # or the clean-up after Ctrl-C could wait for a GPU's compiler
        try:
            return self._search_min_distances()
        finally:
            status.set_minima(status.minima)

    def _search_min_distances(self) -> tuple[float, float]:
        # Steps keep these up from the listed pairs, but the first needs a search that widens.
        margin, min_radius = 0.0, self._memory.get("min_radius")
        while margin < 1e30:
            self.invalidate()
            self._status.prepare_search(margin)
            self._memory.run(_MEASURE, self._columns.count)
            status = self._memory.read("status", 1)[0]
            if status["halt"]:
                self._status.amendments |= RESUME
                self._buffers.grow_after(status, 0)
                continue
            found = float(status["next_min_separation"]), float(status["next_min_clearance"])
            needed = max(found[0] - 2 * min_radius, found[1])
            if needed <= status["margin"]:
                return found
            margin = needed if needed < math.inf else 4 * max(margin, 2 * min_radius)
        return self._status.minima

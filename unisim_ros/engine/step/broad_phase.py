"""The host's side of the broad phase: whether it is up to date, and the search for the minima."""

from __future__ import annotations

import math

from unisim_ros.backends import Launch
from unisim_ros.engine.device.buffers import StepBuffers
from unisim_ros.engine.device.columns import Columns
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.device.status import MAKE_STALE, RESUME, Status
from unisim_ros.engine.step import stages

OVERCROWDING_THRESHOLD = 5000  # agents, below which testing all pairs is still quick

_BUILD = stages.build_broad_phase(moving=False)
_MEASURE = (*_BUILD, Launch("list_pairs"), Launch("measure_pairs"))


class BroadPhase:
    """A step rebuilds it when that is due. Between steps, `update` does."""

    def __init__(
        self, memory: Memory, status: Status, columns: Columns, buffers: StepBuffers
    ) -> None:
        self._memory, self._status = memory, status
        self._columns, self._buffers = columns, buffers
        self.valid = False
        self.may_be_overcrowded = True  # nothing has been measured since the agents changed

    def invalidate(self) -> None:
        self.valid = False
        self._status.amendments |= MAKE_STALE

    def update(self) -> None:
        """Makes the spatial hash fit for searches. The next step lists the pairs."""
        if not self.valid:
            self.invalidate()
            self._status.amend()
            self._memory.run(_BUILD, self._columns.count)
            self.valid = True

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

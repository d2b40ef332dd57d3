"""Downsamples a run for plotting, so that a long run takes no more memory than a short one."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unisim_ros.engine.inputs import Input, Reset, ResetWorlds, Restore, Teleport
from unisim_ros.recording.analysis.selection import Selection
from unisim_ros.scenario import AgentSpec

MAX_AGENTS = 2000  # drawn at once; of more, the lowest ids
MAX_POINTS = 1_000_000
MAX_COLLISIONS = 100_000
REACH = 20  # radii, beyond which clearance is not measured


@dataclass(frozen=True, eq=False)
class Frame:
    time: float  # s since the run began
    ids: np.ndarray
    poses: np.ndarray  # (agents, 3)
    goals: np.ndarray  # (agents, 2), NaN without one
    jumped: np.ndarray  # (agents,) it did not drive here from the frame before
    clearance: float  # m, the least at any step since the frame before
    collision_count: int  # so far
    doors: dict[str, str]  # as from `Simulation.doors`
    activities: np.ndarray | None  # as from `Simulation.activities`


class Trace:
    """About `frames` evenly spaced frames, with the first and the last, and the collisions.

    The clearance is that of the agents with the ids in `measured`, or else of all that are chosen.
    With `activities`, the frames have those in its place, if the scenario has tasks.
    """

    def __init__(
        self,
        selection: Selection,
        frames: int,
        measured: Sequence[int] = (),
        activities: bool = False,
    ) -> None:
        sim, replay = selection.sim, selection.replay
        self.scenario = sim.scenario
        self.frames: list[Frame] = []
        self.agents: dict[int, tuple[str, AgentSpec]] = {}
        self.most_agents = self.collision_count = 0
        self._selection, self._least = selection, math.inf
        self._with_tasks = activities and sim.scenario.tasks is not None
        self._moved: set[int] = set()
        drawn = min(max(1, len(selection.rows)), MAX_AGENTS)
        stride = math.ceil(max(1, selection.steps) / min(frames, MAX_POINTS // drawn))
        found = [np.empty((0, 3))]
        reach = min(REACH * sim.agents.radius.max(initial=0.25), 1e9)
        sim.input_listeners.append(self._applied)
        for index, result in enumerate(selection):
            if len(selection.rows) and not activities:
                near = selection.chosen(sim.clearance(reach))
                near = near[np.isin(selection.column("id"), measured)] if measured else near
                self._least = min(self._least, near.min(initial=math.inf))
            if result is not None and len(hits := selection.involving(result.collisions)):
                if self.collision_count < MAX_COLLISIONS:
                    times = hits["time"] + (replay.time - sim.time)
                    found.append(np.column_stack([times, hits["x"], hits["y"]]))
                self.collision_count += len(hits)
            if index % stride == 0 or index == selection.steps:
                self._take_frame()
        sim.input_listeners.remove(self._applied)
        self.collisions = np.concatenate(found)[:MAX_COLLISIONS]  # time, x, y

    def _applied(self, change: Input) -> None:
        world = self._selection.world
        if isinstance(change, Teleport) and world.is_in(change.world):
            self._moved.add(change.id)
        elif (
            isinstance(change, Restore)
            or (isinstance(change, Reset) and change.state)
            or (isinstance(change, ResetWorlds) and world.is_in(change.worlds))
        ):
            self._moved.update(self.agents)

    def _take_frame(self) -> None:
        selection = self._selection
        fleet, ids = selection.sim.agents, selection.column("id")[:MAX_AGENTS]
        if new := set(ids.tolist()) - self.agents.keys():
            radii = selection.world.of(selection.sim.parameter("radius"))  # which may be drawn
            for agent in new:
                spec = dataclasses.replace(
                    fleet.spec(agent), radius=radii.item(fleet.index_of(agent))
                )
                self.agents[agent] = (fleet.name_of(agent), spec)
        poses, goals = (
            np.array([selection.column(name)[:MAX_AGENTS] for name in names]).T
            for names in (("x", "y", "theta"), ("goal_x", "goal_y"))
        )
        jumped = np.isin(ids, list(self._moved)) if self._moved else np.zeros(len(ids), bool)
        time, count = selection.replay.time, self.collision_count
        doors = selection.sim.doors(selection.world.place)
        doing = (
            selection.chosen(selection.sim.activities())[:MAX_AGENTS] if self._with_tasks else None
        )
        self.frames.append(Frame(time, ids, poses, goals, jumped, self._least, count, doors, doing))
        self.most_agents = max(self.most_agents, len(selection.rows))
        self._moved, self._least = set(), math.inf

    @property
    def rate(self) -> float:
        """Frames in a second of the run."""
        return (len(self.frames) - 1) / (self.frames[-1].time - self.frames[0].time or 1)

    def collisions_until(self, frame: Frame) -> np.ndarray:
        """(n, 2): where they were."""
        return self.collisions[self.collisions[:, 0] <= frame.time + 1e-9, 1:]

    def paths(self) -> np.ndarray:
        """(agents in id order, 2 frames, 2) positions, with NaN wherever a line must break."""
        everyone = np.array(sorted(self.agents), np.int64)
        paths = np.full((len(everyone), 2 * len(self.frames), 2), np.nan, np.float64)
        for index, frame in enumerate(self.frames):
            rows = np.searchsorted(everyone, frame.ids)
            paths[rows, 2 * index + 1] = frame.poses[:, :2]
            paths[rows[~frame.jumped], 2 * index] = frame.poses[~frame.jumped, :2]
        return paths

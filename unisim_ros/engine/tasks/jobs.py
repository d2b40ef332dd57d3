"""The jobs of a scenario, by their numbers. They are handed out in that order."""

from __future__ import annotations

import numpy as np

from unisim_ros.engine.common.arithmetic import Ints, Purpose, uniform
from unisim_ros.engine.world.scene import Scene
from unisim_ros.scenario import Tasks
from unisim_ros.scenario.schema.tasks.key import ENDLESS, NONE


class Jobs:
    """Times are steps since the episode began. An endless job comes in when a robot is free."""

    def __init__(self, scene: Scene) -> None:
        scenario = self._scenario = scene.scenario
        tasks = scenario.tasks or Tasks(jobs=NONE)
        self.external = tasks.jobs == NONE  # the user's dispatcher has them
        self.endless = tasks.jobs == ENDLESS and tasks.rate is None
        self._interval = 3600 / (tasks.rate or 1) / scenario.dt
        self._picks, self._drops = tasks.picks, tasks.drops
        listed = () if isinstance(tasks.jobs, str) else sorted(tasks.jobs, key=lambda j: j.time)
        index = {station.name: k for k, station in enumerate(tasks.stations)}
        self._listed = [(index[job.pick], index[job.drop]) for job in listed]
        self._releases = np.array([scenario.steps_in(job.time) for job in listed], np.int64)
        self.total = len(listed) or None

    def released(self, now: int) -> int:
        """How many have come in by then. Endless ones do not count."""
        if self.total:
            return int(np.searchsorted(self._releases, now, "right"))
        return 0 if self.endless or self.external else int((now + 1e-6) / self._interval) + 1

    def releases(self, numbers: Ints) -> Ints:
        if self.total:
            return self._releases[numbers]
        return np.ceil(numbers * self._interval - 1e-6).astype(np.int64)

    def stations(self, number: int, world_id: int, episode: int) -> tuple[int, int]:
        """Where it is picked and dropped."""
        if self.total:
            return self._listed[number]
        draws = uniform(self._scenario.seed, Purpose.TASK, -1, (0, 1), world_id, episode, number)
        pick = self._picks[int(draws[0] * len(self._picks))]
        drops = [drop for drop in self._drops if drop != pick]
        return pick, drops[int(draws[1] * len(drops))]

"""`Sweep`, the public interface: plans the runs, and reuses those that are finished."""

from __future__ import annotations

import itertools
import os
import pickle
import shlex
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

from unisim_ros.engine import BACKENDS
from unisim_ros.engine.runner import idle_goals, run_length
from unisim_ros.learning.planners import Planners
from unisim_ros.learning.sweep import cluster, throughput
from unisim_ros.learning.sweep import grid as grids
from unisim_ros.learning.sweep.errors import SweepError
from unisim_ros.learning.sweep.folder import Folder, opened
from unisim_ros.learning.sweep.planner_runs import perform_with_planners
from unisim_ros.learning.sweep.report import Report, run_name, write_report
from unisim_ros.learning.sweep.runs import Job, Result, perform
from unisim_ros.learning.sweep.sources import ENVIRONMENT, changed
from unisim_ros.learning.sweep.variants import Source, Variant, scenarios_of, suffix_of
from unisim_ros.recording.errors import user_path
from unisim_ros.recording.plot import remove_picture
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.parsing.errors import Fault
from unisim_ros.scenario.parsing.keys import keys_of
from unisim_ros.scenario.parsing.values import NOT_NEGATIVE, Choice, Integer, Kind

MAX_RUNS = 1_000_000
MAX_WORKERS = 1024

Key = tuple[int, int]  # a run's point and seed


class Sweep:
    """Every seed at every point of `grid`, which maps scenario keys to lists of their values.

    `scenario` is a file, a sample's name or a file's data. `seeds` is a list of them, or how many
    to count from the scenario's own. Every point is checked here, before anything runs.
    `planners` take part in each run, and `options` are those that give them to `unisim run`.
    """

    def __init__(
        self,
        scenario: Source,
        seeds: int | Iterable[int],
        grid: Mapping[str, Sequence[Any]] | None = None,
        *,
        steps: int | None = None,
        duration: float | None = None,
        planners: Planners | None = None,
        options: Sequence[str] = (),
    ) -> None:
        self._planners = pickle.dumps(planners) if planners else b""
        self._options = tuple(options)
        if steps is not None and duration is not None:
            raise SweepError("give steps or duration, not both")
        steps = _optional("steps", Integer(0, 10**15), steps)
        duration = _optional("duration", NOT_NEGATIVE, duration)
        self._grid = grids.checked_grid({} if grid is None else grid)
        self._variants: list[Variant] = []
        effects: dict[str, grids.Point] = {}
        alike, idle = [], ""
        for point, loaded in scenarios_of(scenario, self._grid):
            if not self._variants:
                self.source = loaded.source.removesuffix(suffix_of(point))
                most = MAX_RUNS // sum(1 for _ in grids.points_of(self._grid))
                self.seeds = _checked_seeds(seeds, loaded.seed, most)
            length = run_length(loaded, steps, duration)
            if not (idle or planners) and (idle := idle_goals(loaded)):
                warnings.warn(idle + suffix_of(point), stacklevel=2)
            self._variants.append(variant := Variant.of(point, loaded, length))
            if (first := effects.setdefault(variant.effect, point)) is not point:
                alike.append(f"{grids.describe(first)} and {grids.describe(point)}")
        if alike:
            warnings.warn(
                f"{alike[0]} give the same agents and the same world; note that an agent's own "
                "key takes the place of one in defaults, and a range in randomize that of a value",
                stacklevel=2,
            )

    def __len__(self) -> int:
        return len(self._variants) * len(self.seeds)

    def run(
        self,
        folder: str | os.PathLike[str],
        *,
        serial: bool = False,
        workers: int | None = None,
        scheduler: Any = None,
        backend: str = "auto",
        threads: int | None = None,
        record: bool = True,
        same_planners: bool = False,
        progress: Callable[[int, int], object] = lambda done, failed: None,
    ) -> Report:
        """Does the runs that `folder` lacks, and writes its tables.

        They go to `workers` local processes, by default one for each core; or to `scheduler`, an
        address or a Dask client; or with `serial` stay in this process. `progress` is told how
        many are done and how many of those failed, at the start and after each run.

        Runs with planners are all done again, unless `same_planners` vouches for their code.
        """
        if bool(serial) + (workers is not None) + (scheduler is not None) > 1:
            raise SweepError("give only one of serial, workers and scheduler")
        workers = _optional("workers", Integer(1, MAX_WORKERS), workers)
        threads = _optional("threads", Integer(1, 1024), threads) or (None if serial else 1)
        backend = _optional("backend", Choice(*BACKENDS), backend)
        if not serial:
            cluster.require_dask()
        most = 0 if serial else min(workers or max(cluster.cores() // (threads or 1), 1), len(self))
        with opened(user_path(folder), self._manifest()) as store, ExitStack() as stack:
            client = None
            if self._grid and any(variant.has_tasks for variant in self._variants):
                remove_picture(store.path / throughput.PICTURE)  # none may outlive its runs

            def results(keys: Sequence[Key]) -> Iterator[Result]:
                nonlocal client
                jobs = (self._job(key, backend, threads, record) for key in keys)
                if serial or not keys:
                    return map(perform_with_planners if self._planners else perform, jobs)
                if client is None:
                    connected = cluster.connected(scheduler, most, bool(self._planners))
                    client = stack.enter_context(connected)
                return stack.enter_context(closing(cluster.distribute(jobs, client)))

            if doubt := self._doubt(store, results, same_planners):
                if self._planners:
                    store.remove_failures(self._name(*key) for key in store.runs)
                warnings.warn(f"{store.path}: {doubt}, so its runs are done again", stacklevel=2)
                store.forget_runs()
            missing = [key for key in self._keys() if not self._is_done(store, key, record)]
            for key in missing:
                store.check_recording(self._name(*key))
            done = resumed = len(self) - len(missing)
            failed = sum(bool(store.runs[key].failure) for key in {*self._keys()} - {*missing})
            progress(done, failed)
            most = min(most, len(missing))
            for result in results(missing):
                run = result.run
                store.add(result, self._name(run.point, run.seed))
                done, failed = done + 1, failed + bool(run.failure)
                progress(done, failed)
            runs = [store.runs[key] for key in self._keys()]
            return write_report(
                store,
                runs,
                self._grid,
                self._variants,
                with_planners=bool(self._planners),
                resumed=resumed,
            )

    def _doubt(
        self,
        store: Folder,
        results: Callable[[Sequence[Key]], Iterator[Result]],
        same_planners: bool,
    ) -> str:
        """Why the folder's runs may not be what its code would give now. Empty if they are."""
        if self._planners and store.runs:
            if not same_planners:
                return "its planners may have changed"
            for run in [run for run in store.runs.values() if run.checksum][:1]:
                (again,) = results([(run.point, run.seed)])
                if (again.run.checksum, again.run.error) != (run.checksum, run.error):
                    return f"its planners do not give the same run again with seed {run.seed}"
            return ""
        driven = {k for k, variant in enumerate(self._variants) if variant.has_plugins}
        kept = [run for run in store.runs.values() if run.point in driven and run.checksum]
        if not kept:
            return ""
        if store.sources is None:
            return "does not say what its plugins depend on"
        if ENVIRONMENT in store.sources:
            return f"a plugin reads {ENVIRONMENT}, which may have changed"
        if names := changed(store.sources, self._variants[min(driven)].plugin_folder):
            return f"a plugin depends on {names[0]}, which has changed"
        # For what cannot be seen, such as a file that C code reads.
        (again,) = results([(kept[0].point, kept[0].seed)])
        if (again.run.checksum, again.run.error) != (kept[0].checksum, kept[0].error):
            return f"its plugins do not give the same run again with seed {kept[0].seed}"
        return ""

    def _keys(self) -> Iterator[Key]:
        return itertools.product(range(len(self._variants)), self.seeds)

    def _name(self, point: int, seed: int) -> str:
        return run_name(self._grid, point, seed)

    def _manifest(self) -> dict[str, Any]:
        """It has no seeds, so that more can be added to a sweep."""
        code = {name: v for variant in self._variants for name, v in variant.code.items()}
        return {
            "source": self.source,
            "grid": grids.plain(self._grid),
            "code": code | ({"planners": shlex.join(self._options)} if self._planners else {}),
            "scenarios": [variant.digest for variant in self._variants],
            "steps": [variant.steps for variant in self._variants],
        }

    def _is_done(self, store: Folder, key: Key, record: bool) -> bool:
        run = store.runs.get(key)
        if run is None or not run.checksum:
            return False
        if run.passed and run.collisions and self._variants[key[0]].forbids_contact:
            return False  # a folder of format 1 may hold such a pass, for a wall's contact
        return not (record and run.failure) or bool(store.recording(self._name(*key)))

    def _job(self, key: Key, backend: str, threads: int | None, record: bool) -> Job:
        (point, seed), variant = key, self._variants[key[0]]
        what = (variant.packed, variant.code, variant.modules, variant.steps)
        name = self._name(*key)
        return Job(
            point, seed, name, *what, backend, threads, record, self._planners, self._options
        )


def _checked_seeds(given: int | Iterable[int], first: int, most: int) -> list[int]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = range(first, first + _read("seeds", Integer(1, 10**18), given))
    seeds = list(itertools.islice(given, most + 1))
    if len(seeds) > most:
        raise SweepError(f"the sweep has more runs than the limit of {MAX_RUNS:,}")
    kind = keys_of(Scenario)["seed"].kind
    seeds = [_read("a seed", kind, seed) for seed in seeds]
    if not seeds or len(set(seeds)) < len(seeds):
        raise SweepError("seeds must be one or more, all different")
    return seeds


def _read(name: str, kind: Kind, value: Any) -> Any:
    try:
        return kind.read(value)
    except Fault as fault:
        raise SweepError(f"{name} {fault.cause}") from None


def _optional(name: str, kind: Kind, value: Any) -> Any:
    return None if value is None else _read(name, kind, value)

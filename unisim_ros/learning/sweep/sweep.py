"""`Sweep`, the public interface: plans the runs, reuses finished ones, and reports the results."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
import pickle
import shlex
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unisim_ros.engine import BACKENDS
from unisim_ros.engine.runner import idle_goals, run_length
from unisim_ros.learning.planners import Planners
from unisim_ros.learning.sweep import cluster, junit, tables, throughput
from unisim_ros.learning.sweep import grid as grids
from unisim_ros.learning.sweep.code import code_of, noting_sources
from unisim_ros.learning.sweep.errors import SweepError
from unisim_ros.learning.sweep.folder import FAILURES, RANKING, RUNS, TABLE, Folder, opened
from unisim_ros.learning.sweep.planner_runs import perform_with_planners
from unisim_ros.learning.sweep.ranking import ranking_rows
from unisim_ros.learning.sweep.runs import Job, Result, Run, pack, perform
from unisim_ros.learning.sweep.sources import ENVIRONMENT, Sources, changed, own_modules
from unisim_ros.learning.sweep.tables import Row
from unisim_ros.recording.analysis.metrics import UNITS
from unisim_ros.recording.errors import user_path
from unisim_ros.recording.plot import remove_picture
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.format_1 import as_format_1
from unisim_ros.scenario.parsing.errors import Fault, shown
from unisim_ros.scenario.parsing.keys import keys_of
from unisim_ros.scenario.parsing.values import NOT_NEGATIVE, Choice, Integer, Kind
from unisim_ros.scenario.samples import find_scenario
from unisim_ros.scenario.scenario import read_document
from unisim_ros.scenario.schema.top_level import plugins_of

MAX_RUNS = 1_000_000
MAX_WORKERS = 1024

Source = str | os.PathLike[str] | Mapping[str, Any] | Scenario
Key = tuple[int, int]  # a run's point and seed


@dataclass(frozen=True)
class Report:
    """`table` has a row for each point of the grid, and `runs` an entry for each seed of each.

    For a race, `ranking` has a row for each entrant at each point, the best first.
    """

    folder: Path
    table: list[Row]
    ranking: list[Row]
    runs: list[Run]
    resumed: int  # runs that the folder already held
    names: list[str] = field(default_factory=list)  # of `runs`, and of their folders in failures/
    picture: Path | None = None  # of the throughput, for a grid of scenarios with tasks

    @property
    def passed(self) -> bool:
        """No run had an error or missed an expectation. A collision alone is no bar."""
        return not any(run.error or run.passed is False for run in self.runs)

    def recordings(self) -> dict[str, str]:
        """The folders of the failed runs that have one, by the run's name."""
        failed = (name for name, run in zip(self.names, self.runs, strict=True) if run.failure)
        places = {name: self.folder / FAILURES / name for name in failed}
        return {name: str(place) for name, place in places.items() if place.is_dir()}

    def write_junit(self, path: str | os.PathLike[str], output: str = "") -> None:
        """A test case for each run. The table's cells are properties, and `output` is any text."""
        runs = dict(zip(self.names, self.runs, strict=True))
        junit.write_junit(path, runs, self.table, self.recordings(), output)


@dataclass(frozen=True)
class _Variant:
    """The scenario at one point of the grid."""

    values: Row
    packed: bytes
    digest: str
    code: dict[str, str]
    modules: Sources
    steps: int
    has_plugins: bool
    plugin_folder: str | None
    forbids_contact: bool
    has_tasks: bool

    @classmethod
    def of(cls, point: grids.Point, scenario: Scenario, digest: str, steps: int) -> _Variant:
        with noting_sources(scenario) as sources:
            code = code_of(scenario)
        return cls(
            grids.plain(point),
            pack(scenario),
            digest,
            code,
            own_modules(sources, scenario.plugin_folder),
            steps,
            bool(plugins_of(scenario)),
            scenario.plugin_folder,
            any(each.kind == "clearance" and not each.agents for each in scenario.expectations),
            scenario.tasks is not None,
        )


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
        self._variants: list[_Variant] = []
        effects: dict[str, grids.Point] = {}
        alike, idle = [], ""
        for point, loaded in _scenarios(scenario, self._grid):
            if not self._variants:
                self.source = loaded.source.removesuffix(_with(point))
                most = MAX_RUNS // sum(1 for _ in grids.points_of(self._grid))
                self.seeds = _checked_seeds(seeds, loaded.seed, most)
            data = {**loaded.to_dict(), "seed": None, "plugin_folder": None}
            length = run_length(loaded, steps, duration)
            if not (idle or planners) and (idle := idle_goals(loaded)):
                warnings.warn(idle + _with(point), stacklevel=2)
            self._variants.append(_Variant.of(point, loaded, _digest(as_format_1(data)), length))
            if (first := effects.setdefault(_digest(_effect(data)), point)) is not point:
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
        most = 0 if serial else min(workers or max(_cores() // (threads or 1), 1), len(self))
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
            return self._report(store, resumed)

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
        return f"point{point}_seed{seed}" if self._grid else f"seed{seed}"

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

    def _report(self, store: Folder, resumed: int) -> Report:
        runs = [store.runs[key] for key in self._keys()]
        kinds = sorted({kind for run in runs for kind in run.events})
        has_tasks = any(variant.has_tasks for variant in self._variants)
        metrics = [*(UNITS if self._planners else ()), *(throughput.COLUMNS if has_tasks else ())]
        table, ranking, listed, unvaried = [], [], [], 0
        for point, variant in enumerate(self._variants):
            own = runs[point * len(self.seeds) : (point + 1) * len(self.seeds)]
            lead = {"point": point, **variant.values} if self._grid else {}
            measures = tables.planner_columns(own) if self._planners else {}
            if has_tasks:
                measures |= throughput.summary_columns([r.metrics for r in own if not r.error])
            table.append({**lead, **tables.summary_row(own), **measures})
            ranking += [{**lead, **row} for row in ranking_rows([run.placings for run in own])]
            for run in own:
                recording = store.recording(self._name(point, run.seed)) if run.failure else ""
                listed.append({**lead, **tables.run_row(run, kinds, recording, metrics)})
            unvaried += len(own) > 1 and {run.checksum for run in own} == {own[0].checksum or None}
        for name, rows in ((TABLE, table), (RUNS, listed), (RANKING, ranking)):
            labelled = [{**row, **{k: grids.label(row[k]) for k in self._grid}} for row in rows]
            if labelled:
                store.write_table(name, tables.as_csv(labelled))
        if ranking and not any(row["finish_rate"] for row in ranking):
            warnings.warn(
                "nobody finished a race, so the ranking is by progress at the end of each run",
                stacklevel=3,
            )
        if unvaried:
            where = f" at {unvaried:,} of the grid's points" if self._grid else ""
            warnings.warn(
                f"every seed gave the same run{where}, so the intervals mean nothing; give the "
                'scenario something random, such as a random crowd or an agent\'s "randomize"',
                stacklevel=3,
            )
        for text, count in Counter(text for run in runs for text in run.warnings).items():
            warnings.warn(f"in {count:,} of {len(runs):,} runs, {text}", stacklevel=3)
        names = [self._name(*key) for key in self._keys()]
        picture = None
        if has_tasks and self._grid:
            try:
                throughput.draw(table, self._grid, store.path / throughput.PICTURE)
                picture = store.path / throughput.PICTURE
            except ImportError:
                warnings.warn("the plot needs Matplotlib: pip install matplotlib", stacklevel=3)
        return Report(store.path, table, ranking, runs, resumed, names, picture)


def _scenarios(given: Source, grid: grids.Grid) -> Iterator[tuple[grids.Point, Scenario]]:
    if isinstance(given, Scenario):
        if grid:
            raise SweepError(
                "a grid needs the scenario's file or its data, since a Scenario has already "
                "handed its defaults to its agents"
            )
        yield {}, given
        return
    if isinstance(given, Mapping):
        document, base, source = given, None, "scenario"
    elif isinstance(given, str | os.PathLike):
        file = find_scenario(given)
        document, base, source = read_document(file), file.parent, str(file)
    else:
        raise SweepError(f"scenario must be a file, a mapping or a Scenario, got {shown(given)}")
    for point in grids.points_of(grid):
        data = grids.document_at(document, point) if isinstance(document, Mapping) else document
        yield point, Scenario.from_dict(data, base, source=source + _with(point))


def _effect(data: Mapping[str, Any]) -> dict[str, Any]:
    """A scenario's data without the values that no agent takes."""
    fleet = {
        part: [grids.document_at(keys, dict.fromkeys(keys["randomize"])) for keys in data[part]]
        for part in ("agents", "crowds")
    }
    return {**data, **fleet, "defaults": None}


def _with(point: grids.Point) -> str:
    return f" (with {grids.describe(point)})" if point else ""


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


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:32]


def _cores() -> int:
    from dask.system import CPU_COUNT  # which knows of affinity and of a container's quota

    return int(CPU_COUNT)

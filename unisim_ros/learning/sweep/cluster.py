"""Hands a sweep's jobs to Dask. Workers need the package, but none of the sweep's files."""

from __future__ import annotations

import concurrent.futures
import itertools
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any

from unisim_ros.learning.sweep.errors import SweepError
from unisim_ros.learning.sweep.runs import Job, Result, Run

JOBS_PER_THREAD = 2  # sent ahead, so that no worker waits for this process
PATIENCE = 10.0  # s without any worker, before a warning
_POLL = 0.5  # s between looks at the cluster's size

Results = Generator[Result, None, None]


def require_dask() -> None:
    try:
        import distributed  # noqa: F401
    except ImportError:
        raise ImportError(
            'this needs Dask, unless it is serial: pip install "dask[distributed]"'
        ) from None


def cores() -> int:
    from dask.system import CPU_COUNT  # which knows of affinity and of a container's quota

    return int(CPU_COUNT)


@contextmanager
def connected(scheduler: Any, workers: int, for_planners: bool = False) -> Iterator[Any]:
    """A client of the scheduler at that address, or of new local workers. A client is itself."""
    from distributed import Client

    if isinstance(scheduler, Client):
        yield scheduler
    elif scheduler is None:
        from unisim_ros.learning.sweep.local import local_cluster

        with (
            local_cluster(workers, for_planners) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            yield client
    else:
        try:
            client = Client(scheduler, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise SweepError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
        with client:
            yield client


def distribute(jobs: Iterator[Job], client: Any) -> Results:
    """Results in the order in which they come. Dask gives a dead worker's jobs to another."""
    suspects: list[Job] = []
    yield from _submit(jobs, client, suspects)
    # Dask gives up on all the jobs of a worker that keeps dying, so each gets a try by itself.
    for job in suspects:
        guilty: list[Job] = []
        yield from _submit(iter([job]), client, guilty)
        if guilty:
            cause = "ended every worker that took it, by a crash or for lack of memory"
            yield Result(Run(job.point, job.seed, failure=cause, error=True), {}, {})


def _submit(jobs: Iterator[Job], client: Any, given_up: list[Job]) -> Results:
    from distributed import KilledWorker, as_completed

    task, threads = _task(), _ThreadCount(client)
    sent: dict[Any, Job] = {}
    arrivals = as_completed(loop=client.loop)
    try:
        while True:
            room = JOBS_PER_THREAD * max(threads(), 1) - len(sent)
            for job in itertools.islice(jobs, max(room, 0)):
                future = client.submit(task, vars(job), pure=False)
                sent[future] = job
                arrivals.add(future)
            if not sent:
                return
            with arrivals.thread_condition:
                if not arrivals.thread_condition.wait_for(arrivals.has_ready, _POLL):
                    continue
            future = next(arrivals)
            job = sent.pop(future)
            try:
                fields, files, sources = future.result()
            except KilledWorker:
                given_up.append(job)
                continue
            except ImportError as error:
                raise SweepError(
                    f"a worker cannot run the sweep: {error}; install this release of unisim_ros "
                    "on every worker"
                ) from None
            finally:
                future.release()
            yield Result(Run(**fields), files, sources)
    except (concurrent.futures.CancelledError, OSError) as error:
        if client.status == "running" and not isinstance(error, concurrent.futures.CancelledError):
            raise
        raise SweepError("lost the Dask scheduler; start the sweep again to resume it") from None
    finally:
        for future in sent:
            future.release()


def _task() -> Callable[[Any], Any]:
    # A nested function is sent as code, not by name. So the scheduler needs no unisim_ros, and a
    # worker without it raises an ImportError that comes back here.
    def unisim_run(fields: Any) -> Any:
        from unisim_ros.learning.sweep.planner_runs import perform_with_planners
        from unisim_ros.learning.sweep.runs import Job, perform

        job = Job(**fields)
        run, files, sources = (perform_with_planners if job.planners else perform)(job)
        return vars(run), files, sources

    return unisim_run


class _ThreadCount:
    """Of all workers, who may come and go. It warns once if there are none for long."""

    def __init__(self, client: Any) -> None:
        self._client, self._count = client, 0
        self._due = self._last_seen = time.monotonic()
        self._warned = False

    def __call__(self) -> int:
        now = time.monotonic()
        if now >= self._due:
            self._count, self._due = sum(self._client.nthreads().values()), now + _POLL
            if self._count:
                self._last_seen = now
            elif now - self._last_seen >= PATIENCE and not self._warned:
                self._warned = True
                warnings.warn("the Dask scheduler has no workers; waiting for one", stacklevel=2)
        return self._count

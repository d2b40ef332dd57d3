"""The CPU's helper threads change no result, wherever a simulation runs."""

import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from testbed import scenes
from unisim_ros.backends import cpu


def checksum(threads):
    sim = scenes.avoiding(1500, threads=threads)
    sim.step(30)
    return sim.checksum()


def thread_count():
    return len(os.listdir("/proc/self/task"))


def test_simulations_on_several_threads_each_have_helpers():
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(checksum, [2, 7, 3, 16, 2])) == {checksum(1)}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_starts_helpers_of_its_own():
    expected = checksum(3)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(checksum(3) != expected or thread_count() < 3)
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000\n"}, 16),
        ({"cpu.max": "250000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "6400000 100000\n"}, 16),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
    ],
)
def test_a_containers_quota_limits_the_cores(files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cpu.usable_cores(tmp_path) == cores

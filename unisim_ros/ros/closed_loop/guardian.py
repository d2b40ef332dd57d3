"""Waits for its input to end, and then removes all that a run has left: processes and files.

It is a program of its own, so that it also does so when the supervisor has been killed. It leads
the run's process group, and imports nothing of the package.
"""

import fcntl
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

MARK = "UNISIM_RUN"  # this variable holds the run's private folder in each of its processes
SEGMENTS = "segments"  # a file there, in which the clock's library lists Fast DDS's shared memory
SHARED_MEMORY = "/dev/shm"
DYING = 3.0  # s


def _is_of_run(pid: int, mark: bytes) -> bool:
    try:
        variables = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")  # none once it is dead
        return any(variables) and (mark in variables or os.getpgid(pid) == os.getpid())
    except OSError:
        return False


def _is_abandoned(name: str, deadline: float) -> bool:
    """A process that has been killed keeps its locks for a moment after it has lost its variables.

    One that is kept for longer is another program's, in the domain of a watched run.
    """
    for lock in (f"{name}_el", f"{name}_sl"):
        while _is_locked(Path(SHARED_MEMORY, lock)):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
    return True


def _is_locked(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False


def remove_abandoned(names: Iterable[str], patience: float = 0.0) -> None:
    """The files of each piece of Fast DDS's shared memory that no process has locked."""
    deadline = time.monotonic() + patience
    for name in set(names):
        if _is_abandoned(name, deadline):
            for file in (name, f"{name}_el", f"{name}_sl", f"sem.{name}_mutex"):
                with suppress(OSError):
                    Path(SHARED_MEMORY, file).unlink()


def clean_up(folder: Path) -> None:
    mark = os.fsencode(f"{MARK}={folder}")
    while True:
        others = (int(name) for name in os.listdir("/proc") if name.isdigit())
        if not (left := [pid for pid in others if pid != os.getpid() and _is_of_run(pid, mark)]):
            break
        for pid in left:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
    with suppress(OSError):
        remove_abandoned((folder / SEGMENTS).read_text().split(), patience=DYING)
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)  # for those with no variables at all, and this process


if __name__ == "__main__":
    sys.stdin.buffer.read()
    clean_up(Path(sys.argv[1]))

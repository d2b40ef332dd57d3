"""Set-up steps that run only when their inputs have changed."""

import fcntl
import hashlib
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class SetupError(Exception):
    """A failure that the user can act on, shown without a traceback."""


def say(message: str) -> None:
    """Standard output belongs to the user's command."""
    print(f"dev: {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, env: Mapping[str, str]) -> str:
    """Runs a command and returns its output, which the user sees only if it fails."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except FileNotFoundError:
        raise SetupError(f"{words[0]} is needed, but is not installed") from None
    if done.returncode != 0:
        raise SetupError(f"this failed: {shlex.join(words)}\n{done.stdout.rstrip()}")
    return done.stdout


def fingerprint(inputs: Iterable[str | Path]) -> str:
    """A hash of strings, and of the names and contents of files."""
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(f"{item}\0".encode(errors="surrogateescape"))
        if isinstance(item, Path):
            digest.update(item.read_bytes())
    return digest.hexdigest()


def refresh(stamp: Path, inputs: Iterable[str | Path], action: Callable[[], None]) -> None:
    """Calls `action` unless it last finished with these same inputs."""
    wanted = fingerprint(inputs)
    if stamp.exists() and stamp.read_text() == wanted:
        return
    stamp.unlink(missing_ok=True)
    action()
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.write_text(wanted)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lets one process at a time set up `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("waiting for another ./dev to finish setting up")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield

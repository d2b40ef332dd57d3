"""Runs the node as a child process, on a ROS domain that nothing else on this machine uses.

Importable without ROS. `client.py` talks to a node that was started here.
"""

from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any

from unisim_ros.backends.cuda_compiler import is_compiling
from unisim_ros.ros.runtime.environment import variables_set
from unisim_ros.scenario.parsing.errors import Fault
from unisim_ros.scenario.parsing.values import Integer

DOMAINS = range(1, 102)  # above these, DDS's ports lie among those that Linux hands out freely
LAST_DOMAIN = 232  # whose ports still exist
READY = "Simulating "  # begins the line that the node logs once it serves everything
POLL = 0.01  # s

_WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY")


class SimulatorError(RuntimeError):
    """The node exited, or did not do in time what was waited for. Ends with the node's log."""


def _first_port(domain: int) -> int:
    return 7400 + 250 * domain


def _bind(kind: socket.SocketKind, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET, kind)
    try:
        sock.bind(("127.0.0.1", port))
    except OSError:
        sock.close()
        raise
    return sock


class Domain:
    """A ROS domain id that is this object's until it is closed.

    An `id` that is given, such as the value of ROS_DOMAIN_ID, is joined whoever else is in it.
    """

    def __init__(self, id: int | str | None = None) -> None:
        self._lock: socket.socket | None = None
        self.chosen = id is not None
        if id is not None:
            try:
                self.id: int = Integer(0, LAST_DOMAIN).read(id)
            except Fault as fault:
                raise ValueError(f"domain {fault.cause}") from None
            with suppress(OSError):  # so that no other `Domain` draws it meanwhile
                self._lock = _bind(socket.SOCK_STREAM, _first_port(self.id))
            return
        # From a different place in each process, so that an id rests before it is used again.
        first = os.getpid() + time.monotonic_ns() // 1000
        for k in range(len(DOMAINS)):
            self.id = DOMAINS[(first + k) % len(DOMAINS)]
            base = _first_port(self.id)
            try:
                # DDS discovery listens on these UDP ports. It leaves the TCP port of the same
                # number alone, which makes that a lock that ends with its process.
                for port in (base, *range(base + 10, base + 30, 2)):
                    _bind(socket.SOCK_DGRAM, port).close()
                self._lock = _bind(socket.SOCK_STREAM, base)
            except OSError:
                continue
            return
        raise SimulatorError(f"every ROS domain from {DOMAINS[0]} to {DOMAINS[-1]} is in use")

    @property
    def ports(self) -> range:
        return range(_first_port(self.id), _first_port(self.id + 1))

    def environment(self) -> dict[str, str]:
        """This process's environment, for a ROS program that is to join on loopback only."""
        env = {name: value for name, value in os.environ.items() if name not in _WAYS_OUT}
        env.update(ROS_DOMAIN_ID=str(self.id), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
        if env.get("ROS_DISTRO") == "humble":
            env["ROS_LOCALHOST_ONLY"] = "1"
        return env

    def joined(self) -> AbstractContextManager[None]:
        """Inside this block, `rclpy.init()` and child processes join the domain."""
        wanted = self.environment()
        names = [name for name in {*wanted, *os.environ} if wanted.get(name) != os.getenv(name)]
        return variables_set({name: wanted.get(name) for name in names})

    def close(self) -> None:
        if self._lock:
            self._lock.close()

    def __enter__(self) -> Domain:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def interrupt(process: subprocess.Popen[Any], patience: float = 20.0) -> int:
    """End a child as Ctrl-C does, or by force after `patience` seconds. Returns its status."""
    process.send_signal(signal.SIGINT)
    try:
        return process.wait(patience)
    except subprocess.TimeoutExpired:
        process.kill()
        return process.wait()


class Simulator:
    """The node, running until it is closed. Keywords beyond those named here are its parameters.

    `scenario` is a file, a sample's name, or a scenario's keys as a mapping (in which paths must
    be absolute). `command` starts the node; ROS arguments are added to it. With `wait`, the node
    is ready when this returns, and `SimulatorError` says why if it could not start.
    `domain` is a `Domain` or its id; the default is a free one, whatever ROS_DOMAIN_ID says.
    """

    def __init__(
        self,
        scenario: str | os.PathLike[str] | Mapping[str, Any] = "sample",
        *,
        namespace: str = "",
        domain: Domain | int | str | None = None,
        command: Sequence[str] = (sys.executable, "-m", "unisim_ros.ros.main"),
        wait: bool = True,
        timeout: float = 60.0,
        **parameters: Any,
    ) -> None:
        self.namespace = "/" + namespace.strip("/")
        self.timeout = timeout
        self._final_log: str | None = None
        self._never_compiles = False
        with ExitStack() as stack:
            self.domain = (
                domain if isinstance(domain, Domain) else stack.enter_context(Domain(domain))
            )
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="unisim_")))
            if isinstance(scenario, Mapping):
                scenario = _write_json(folder / "scenario.json", scenario)
            # In a file, because ROS would read a name such as 1e3 on the command line as a number.
            self.parameters = {"scenario": scenario, **parameters}
            values = {"/**": {"ros__parameters": self.parameters}}
            arguments = ["--params-file", str(_write_json(folder / "parameters.json", values))]
            self._log_file = folder / "output.txt"
            with open(self._log_file, "wb") as output:
                self.process = subprocess.Popen(
                    [*command, "--ros-args", *arguments, "-r", f"__ns:={self.namespace}"],
                    env={**self.domain.environment(), "ROS_LOG_DIR": str(folder)},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
            stack.callback(self.stop)
            if wait:
                self.wait_for_log(READY)
            self._resources = stack.pop_all()

    @property
    def log(self) -> str:
        """All that the node has printed."""
        if self._final_log is not None:
            return self._final_log
        return self._log_file.read_text(encoding="utf-8", errors="replace")

    def failure(self, what: str) -> SimulatorError:
        """The error for having waited for `what` in vain."""
        status = self.process.poll()
        cause = "timed out" if status is None else f"the simulator exited with status {status}"
        theirs = os.environ.get("ROS_DOMAIN_ID", "")
        if status is None and not self.domain.chosen and theirs not in ("", str(self.domain.id)):
            cause += f" in ROS domain {self.domain.id}; give domain={theirs} to use ROS_DOMAIN_ID"
        ending = "\n".join(self.log.splitlines()[-30:])
        return SimulatorError(f"waiting for {what}: {cause}. The simulator's log ends:\n{ending}")

    def wait_for_log(self, text: str) -> str:
        """The first line of the log that contains `text`, once there is one."""
        for _ in self._polls():
            for line in self.log.splitlines():
                if text in line:
                    return line
        raise self.failure(f"{text!r} in the log")

    def wait(self) -> int:
        """The exit status, once the node has exited by itself."""
        for _ in self._polls():
            pass
        if (status := self.process.poll()) is None:
            raise self.failure("its exit")
        return status

    def is_compiling(self) -> bool:
        """The GPU's kernels, for minutes on a busy machine. No wait counts that time."""
        if self._never_compiles or self.process.poll() is not None:
            return False
        log = self.log
        self._never_compiles = READY in log and " on cuda (" not in log
        return not self._never_compiles and is_compiling(log)

    def _polls(self) -> Iterator[None]:
        """The last comes after the node's exit, or after `timeout`."""
        deadline = time.monotonic() + self.timeout
        while self.process.poll() is None:
            if self.is_compiling():
                deadline = time.monotonic() + self.timeout
            if time.monotonic() > deadline:
                break
            yield
            time.sleep(POLL)
        yield

    def stop(self) -> int:
        """End the node as Ctrl-C does, unless it has ended. Returns its exit status."""
        status = interrupt(self.process)
        self._final_log = self.log
        return status

    def close(self) -> None:
        """Stop the node, and give up its domain and temporary files. `log` stays readable."""
        self._resources.close()

    def __enter__(self) -> Simulator:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _write_json(path: Path, data: Mapping[str, Any]) -> Path:
    path.write_text(json.dumps(data, ensure_ascii=False, default=os.fspath), encoding="utf-8")
    return path

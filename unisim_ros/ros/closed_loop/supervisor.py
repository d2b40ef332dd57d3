"""Starts the node and users' planners, and watches over them until the run has ended."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unisim_ros.recording.analysis.verdict import UNFINISHED, Outcome, Verdict
from unisim_ros.recording.errors import user_path
from unisim_ros.recording.failures import ENDS_WELL, NO_CRASH, NO_HANG
from unisim_ros.ros.closed_loop import guardian
from unisim_ros.ros.closed_loop.clock import VirtualClock, command_of, has_ended, thread_state
from unisim_ros.ros.closed_loop.programs import Program, Programs, describe_end
from unisim_ros.ros.harness import Domain

# In seconds of real time.
LOOK_PERIOD = 0.005
CALM_LOOK_PERIOD = 0.025  # while the clock is moving
LONGEST_LOOK = 0.2
CENSUS_PERIOD = 0.1
ASLEEP = 3.0  # for which a thread may hold the turn without running
TIMEOUT = 60.0  # for which the clock may stand still
SHUTDOWN = 10.0  # for the planners to end after Ctrl-C

# `ros2 launch` goes on after each of these, and ends with status 0. SIGINT and SIGTERM are meant.
LAUNCH_ERROR = re.compile(
    r"\[ERROR\] \[\S+\]: (process has died \[pid \d+, exit code (?!-2,|-15,)"
    r"|exception occurred while executing process|Failed to load node)"
)
NODE = (sys.executable, "-m", "unisim_ros.ros.main")
# A step is taken on one thread, since threads take turns anyway.
ON_THE_CLOCK = {"backend": "cpu", "threads": 1, "real_time_factor": 1.0}
DEFAULTS = {
    "wait_for_graph": 1.0,
    "require_command": True,
    "record_topics": True,
    "publish_recording": False,
    "nav2_bridge": True,
}


class Unsupported(Exception):
    """A program cannot be put on the virtual clock."""


@dataclass
class Result:
    """The logs are in the run's folder, as `node.log` and `planner_1.log` onwards."""

    verdict: Verdict
    node_status: int | None  # None if it had to be killed; 2 for bad input
    node_log: Path

    def node_said(self, severity: str) -> list[str]:
        """The node's distinct messages of one severity, such as WARN."""
        text = self.node_log.read_text("utf-8", "replace")
        lines = re.findall(rf"^\[{severity}\] \S+ \[unisim\]: (.*)", text, re.MULTILINE)
        return list(dict.fromkeys(lines))


class ClosedLoop:
    """Planners are started and held. `play` then starts the node, and runs all to its end.

    Logs go into `folder`, which must exist. With `virtual` false, everything runs in real time.
    A `paced` virtual clock is held back to real time, for those who watch.
    """

    def __init__(
        self,
        folder: Path,
        seed: int = 0,
        *,
        virtual: bool = True,
        paced: bool = False,
        domain: Domain | int | None = None,
    ) -> None:
        self.folder, self.virtual, self._seed, self._paced = folder, virtual, seed, paced
        with ExitStack() as stack:
            joined = domain if isinstance(domain, Domain) else stack.enter_context(Domain(domain))
            if not joined.chosen:
                _remove_leftovers(joined)
            self._ros_variables = joined.environment()
            self._attempt = stack.enter_context(ExitStack())
            self._begin()
            self._resources = stack.pop_all()

    def _begin(self) -> None:
        """With no program. Those of an earlier attempt are killed."""
        self._attempt.close()
        self.planners: list[Program] = []
        self._programs = Programs()
        self._attempt.callback(self._programs.close)
        self.scratch = self._programs.folder
        own = {"TMPDIR": str(self.scratch), "PYTHONUNBUFFERED": "1"}
        self._variables = {**self._ros_variables, **own, "ROS_LOG_DIR": self._new_log_folder()}
        self.clock = VirtualClock(self.scratch, self._seed, self._paced)
        self._attempt.callback(self.clock.close)
        self._next_census = 0.0

    def _new_log_folder(self) -> str:
        """ROS names its logs by the time and the process id, and every run has the same times.

        `ros2 launch` waits for another name if one is taken, which would change the run.
        """
        if not (users := self._ros_variables.get("ROS_LOG_DIR")):
            return str(self.scratch)
        parent = Path(users).expanduser().absolute()
        parent.mkdir(parents=True, exist_ok=True)
        return tempfile.mkdtemp(prefix="unisim_", dir=parent)

    def start(self, words: Sequence[str]) -> Program:
        self.planners.append(self._start(words, f"planner_{len(self.planners) + 1}.log"))
        return self.planners[-1]

    def _start(self, words: Sequence[str], log: str, first: bool = False) -> Program:
        variables = self.clock.environment(self._variables) if self.virtual else self._variables
        program = self._programs.start(words, variables, self.folder / log)
        if self.virtual:
            self.clock.admit(program.process.pid, first)
        return program

    def release(self) -> None:
        """In place of `play`: the planners run in real time until they are closed."""
        self.clock.release()
        self.virtual = False

    def play(
        self,
        parameters: Mapping[str, Any],
        warn: Callable[[str], object],
        timeout: float = TIMEOUT,
        namespace: str = "/",
    ) -> Result:
        """`parameters` are the node's, and must make it end.

        `timeout` is the real time for which the programs may compute at one instant. If one cannot
        be put on the virtual clock, `warn` is told, and all begin again in real time.
        """
        record = user_path(parameters["record"]) if parameters.get("record") else None
        was_there = record is not None and record.exists()
        try:
            return self._play(parameters, timeout, namespace)
        except Unsupported as cause:
            warn(f"{cause}, so the run is paced in real time, and will not repeat")
        commands, self.virtual = [planner.words for planner in self.planners], False
        self._begin()
        if record and not was_there:
            shutil.rmtree(record, ignore_errors=True)
        for words in commands:
            self.start(words)
        return self._play(parameters, timeout, namespace)

    def _play(self, parameters: Mapping[str, Any], timeout: float, namespace: str) -> Result:
        report = Path(parameters.get("junit") or self.scratch / "junit.xml")
        values = {**DEFAULTS, **parameters, **(ON_THE_CLOCK if self.virtual else {})}
        file = self.scratch / "parameters.json"
        settings = {"/**": {"ros__parameters": {**values, "junit": report}}}
        file.write_text(json.dumps(settings, ensure_ascii=False, default=os.fspath), "utf-8")
        arguments = ["--ros-args", "--params-file", str(file), "-r", f"__ns:={namespace}"]
        node, failure = self.run([*NODE, *arguments], timeout)
        status = node.process.poll()
        verdict = Verdict.read_junit(report) if status in (0, 1) else UNFINISHED
        if failure:
            verdict = Verdict((failure, *verdict.outcomes))
        elif verdict == UNFINISHED or verdict.passed != (status == 0):
            cause = f"it {describe_end(status or 0)}. {node.last_output()}"
            verdict = Verdict(()).with_failure("the simulator reaches a verdict", cause)
        result = Result(verdict, status, node.log)
        said = " ".join(line for line in result.node_said("ERROR") if not line.startswith("FAILED"))
        result.verdict = Verdict(
            tuple(
                replace(each, message=said) if each.name == ENDS_WELL and said else each
                for each in verdict.outcomes
            )
        )
        return result

    def run(self, words: Sequence[str], timeout: float) -> tuple[Program, Outcome | None]:
        """Runs all until this last program ends, or something fails. It has the first turn."""
        node = self._start(words, "node.log", first=True)
        failure = self._watch(node, timeout)
        holder = self.clock.report().pid
        if failure and failure.name == NO_HANG and holder:
            os.kill(holder, signal.SIGKILL)
        self.shut_down(node)
        return node, failure

    def _watch(self, node: Program, timeout: float) -> Outcome | None:
        looked, before = time.monotonic(), self.clock.report()
        standing = asleep = 0.0  # for how long the clock has stood, and the turn's holder has slept
        while True:
            self._pause(LOOK_PERIOD if standing else CALM_LOOK_PERIOD)
            idle, ended = self._is_idle(), node.process.poll() is not None
            report = self.clock.report()
            if report.cause:
                raise Unsupported(f"{_text(report.unsupported)} {_text(report.cause)}")
            if report.stray and not has_ended(report.stray):
                cause = "was left running by system() or popen()"
                raise Unsupported(f"{command_of(report.stray)} {cause}")
            if crash := self._crash() or self.launch_error():
                return Outcome(NO_CRASH, False, crash)
            for line in node.new_lines() if self._paced else ():
                print(line, file=sys.stderr)  # such as the dashboard's address
            if ended:
                return None
            if idle:
                self.clock.resume()
            # Time in which this process was stopped is not the programs' fault.
            passed, looked = min(time.monotonic() - looked, LONGEST_LOOK), time.monotonic()
            standing = standing + passed if self.virtual and report.now == before.now else 0.0
            sleeps = report.turns == before.turns and thread_state(report.pid, report.tid) == "S"
            asleep, before = asleep + passed if sleeps else 0.0, report
            if asleep > ASLEEP:
                cause = "waits in a way that the virtual clock cannot see"
                raise Unsupported(f"{command_of(report.pid)} {cause}")
            if standing > timeout:
                who = command_of(report.pid) if report.pid else "a program"
                return Outcome(NO_HANG, False, f"{who} has not gone idle in {timeout:g} s")

    def _pause(self, seconds: float) -> None:
        if self.virtual:
            self.clock.serve(seconds)
        else:
            time.sleep(seconds)

    def _is_idle(self) -> bool:
        """Whether nobody has the turn, once the processes that have ended are marked."""
        if not self.virtual:
            return False
        if (now := time.monotonic()) >= self._next_census:
            self._next_census = now + CENSUS_PERIOD
            for pid in filter(has_ended, self.clock.processes()):
                self.clock.mark_gone(pid)
        holder = self.clock.report().pid
        if holder and has_ended(holder) and self.clock.report().pid == holder:
            self.clock.mark_gone(holder)
            return True
        return not holder

    def _crash(self) -> str:
        """A program that ends with status 0 has finished its job."""
        for planner in self.planners:
            if status := planner.process.poll():
                command = shlex.join(planner.words)
                return f"{command} {describe_end(status)}. {planner.last_output()}"
        if (report := self.clock.report()).crashed:
            end = describe_end(os.waitstatus_to_exitcode(report.crash_status))
            outputs = "\n".join(planner.last_output() for planner in self.planners)
            return f"{_text(report.crashed)} {end}. {outputs}"
        return ""

    def launch_error(self) -> str:
        """Of a node that `ros2 launch` could not start, or has seen die, since the last call."""
        for planner in self.planners:
            if line := next(filter(LAUNCH_ERROR.search, planner.new_lines()), None):
                return f"{line.partition('[ERROR] ')[2]} {planner.last_output()}"
        return ""

    def shut_down(self, *others: Program) -> None:
        """As Ctrl-C does, so that the programs can finish their files."""
        self._programs.interrupt()
        end = time.monotonic() + SHUTDOWN
        while any(each.process.poll() is None for each in (*others, *self.planners)):
            if time.monotonic() > end:
                return
            if self._is_idle():
                self.clock.resume()
            self._pause(LOOK_PERIOD)

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> ClosedLoop:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _remove_leftovers(domain: Domain) -> None:
    """Fast DDS takes time to mend the ports that killed programs have left, which changes a run."""
    files = " ".join(file.name for file in Path(guardian.SHARED_MEMORY).glob("*_port*"))
    found = re.findall(r"(fast(?:rtps|dds)_port(\d+))", files)
    guardian.remove_abandoned(name for name, port in found if int(port) in domain.ports)


def _text(name: bytes) -> str:
    return name.decode(errors="replace")

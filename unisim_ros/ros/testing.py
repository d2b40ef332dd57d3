"""A pytest plugin whose fixture `unisim` starts the node on a free ROS domain, and steps it.

Load it with `pytest_plugins = ["unisim_ros.ros.testing"]` in your top `conftest.py`.
"""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import pytest
from std_srvs.srv import SetBool

from unisim_ros.msg import FleetCommand, FleetInfo
from unisim_ros.recording.analysis.verdict import UNFINISHED, Verdict
from unisim_ros.recording.errors import user_path
from unisim_ros.recording.failures import NO_CRASH
from unisim_ros.ros.client import Client
from unisim_ros.ros.closed_loop.programs import Process
from unisim_ros.ros.closed_loop.supervisor import ClosedLoop, Result
from unisim_ros.ros.harness import Simulator
from unisim_ros.ros.runtime.qos import latched
from unisim_ros.scenario.parsing.errors import suggestion

_ENDED_ON_PURPOSE = (0, -signal.SIGINT, -signal.SIGTERM, -signal.SIGKILL)
NOTHING_EXPECTED = (
    "the scenario has no expectations, so even a collision passes check(); "
    "add `expectations: [no_collision]` to it"
)

Velocities = Mapping[str, Sequence[float]]


class AgentState(NamedTuple):
    """In the frame `map`, in m, rad, m/s and rad/s."""

    x: float
    y: float
    theta: float
    v: float
    omega: float


class Run:
    """A paused node that records itself into `folder`. Keywords are those of `Simulator`.

    Programs are held until `play`, which runs them and a fresh node on the virtual clock. A test
    that talks to the node or asks after a program before that is on the real clock, and so is a
    run that is not `repeatable`.
    """

    def __init__(
        self, scenario: Any, folder: Path, repeatable: bool = True, **options: Any
    ) -> None:
        options = {
            "start_paused": True,
            "record": str(folder / "recording"),
            "junit": str(folder / "junit.xml"),
            **options,
        }
        self.recording, self._junit = Path(options["record"]), options["junit"]
        self.collisions: list[Any] = []  # of the steps taken with `step`
        self.judged = False
        self._folder = folder
        self._loop: ClosedLoop | None = None
        self._result: Result | None = None  # of a play on the virtual clock
        self._unseen: list[Process] = []  # programs whose end `finish` has yet to judge
        self._crashes: list[str] = []
        ends = options.get("duration") or options.get("replay")
        own = options["start_paused"] and options.get("domain") is None and "command" not in options
        self._holds = bool(repeatable and ends and own)
        with ExitStack() as stack:
            self.simulator = stack.enter_context(Simulator(scenario, **options))
            self._client = stack.enter_context(Client(self.simulator))
            self._agent_lists = self._client.listen(FleetInfo, "unisim/agents", latched())
            self._agent_lists.first()
            self.state = self._client.step(0).state
            self._resources = stack.pop_all()

    @property
    def client(self) -> Client:
        self._release()
        return self._client

    def _release(self) -> None:
        if self._holds and self._loop:
            self._loop.release()
        self._holds = False

    def agent(self, name: str) -> AgentState:
        """As it was after the latest `step`."""
        row = self.state.id.index(self._id(name))
        return AgentState(*(getattr(self.state, column)[row] for column in AgentState._fields))

    def suggestion(self, name: str) -> tuple[float, float]:
        """The safe `(v, omega)` that the simulator suggests for this agent now."""
        suggestions = self.client.step(0, with_suggestions=True).suggestions
        row = suggestions.id.index(self._id(name))
        return suggestions.v[row], suggestions.omega[row]

    def step(self, commands: Velocities | None = None, steps: int = 1) -> Any:
        """Applies `{name: (v, omega)}` and advances. Returns the answer of `unisim/step`."""
        message = FleetCommand()
        for name, (v, omega) in (commands or {}).items():
            message.id.append(self._id(name))
            message.v.append(v)
            message.omega.append(omega)
        answer = self.client.step(steps, commands=message)
        self.state = answer.state
        self.collisions += answer.collisions
        return answer

    def set_fault(self, action: str, agent: str, **keys: Any) -> None:
        """Gives an agent a fault, or clears it, with the keys of a trigger's action."""
        self.client.set_fault(action, agent, **keys)

    def start(self, *command: object) -> subprocess.Popen[bytes]:
        """Starts a program in the node's domain. It ends with the test, as do its children."""
        if self._loop is None:
            loop = ClosedLoop(self._folder, virtual=self._holds, domain=self.simulator.domain)
            self._loop = self._resources.enter_context(loop)
        process = self._loop.start([str(word) for word in command]).process
        process.on_interest = self._release
        self._unseen.append(process)
        return process

    def play(self) -> None:
        """Lets time run, and returns once the node has exited at the end of its `duration`."""
        if self._holds and self._loop:
            self._play_repeatably(self._loop)
            return
        self.client.send(SetBool, "unisim/pause", data=False)
        self.client.wait_until(lambda: self.simulator.process.poll() is not None, "the run's end")

    def _play_repeatably(self, loop: ClosedLoop) -> None:
        self._holds, self._unseen, simulator = False, [], self.simulator
        self._client.close()
        simulator.stop()
        parameters = {"publish_recording": True, "nav2_bridge": False, **simulator.parameters}
        parameters["start_paused"] = False
        # The node that took no step has made it.
        shutil.rmtree(user_path(self.recording), ignore_errors=True)
        self._result = loop.play(parameters, warnings.warn, simulator.timeout, simulator.namespace)

    def finish(self) -> Verdict:
        """Ends the node, which completes `recording`, and gives its verdict."""
        self.judged = True
        if self._result:
            return self._result.verdict
        # A robot whose planner has died stands still, and so meets most expectations. An exit
        # that the test has seen for itself is the test's to judge.
        while self._unseen:
            program = self._unseen.pop(0)
            if program.returncode is None and (program.poll() or 0) not in _ENDED_ON_PURPOSE:
                self._crashes.append(f"{program.args!r} exited with status {program.returncode}")
        if self._loop and (error := self._loop.launch_error()):
            self._crashes.append(error)
        status = self.simulator.stop()
        reported = status in (0, 1) and os.path.isfile(user_path(self._junit))
        verdict = Verdict.read_junit(self._junit) if reported else UNFINISHED
        if verdict == UNFINISHED or verdict.passed != (status == 0):
            raise self.simulator.failure("its verdict")
        if self._crashes:
            return verdict.with_failure(NO_CRASH, "; ".join(self._crashes))
        return verdict

    def check(self) -> None:
        """Like `finish`, but fails the test unless every expectation is met."""
        if not self._passed().outcomes:
            warnings.warn(NOTHING_EXPECTED, stacklevel=2)

    def _passed(self) -> Verdict:
        verdict = self.finish()
        if not verdict.passed:
            again = f"To look at it: unisim plot {shlex.quote(str(self.recording))}"
            said = self._result.node_log.read_text() if self._result else self.simulator.log
            log = f"The simulator's log ends:\n{said[-1500:]}"
            # pytest's summary shows only the first line.
            failures_first = Verdict(tuple(sorted(verdict.outcomes, key=lambda o: o.passed)))
            pytest.fail(f"{failures_first}\n{again}\n{log}", pytrace=False)
        return verdict

    def close(self) -> None:
        if self._loop:
            self._release()
            self._loop.shut_down()
            for program in self._loop.planners:  # which pytest shows beside a failure
                print(program.log.read_text(errors="replace"), end="")
        self._resources.close()

    def _id(self, name: str) -> int:
        agents = self._agent_lists[-1]
        if name not in agents.name:
            raise ValueError(f"there is no agent named {name}{suggestion(name, agents.name[:999])}")
        return agents.id[agents.name.index(name)]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--unisim-domain",
        metavar="ID",
        help="the ROS domain of the fixture unisim's nodes; the default is a free one",
    )


def pytest_report_header(config: pytest.Config) -> list[str]:
    theirs = os.environ.get("ROS_DOMAIN_ID")
    if not theirs or config.getoption("unisim_domain"):
        return []
    return [f"unisim: nodes get free ROS domains; --unisim-domain={theirs} uses ROS_DOMAIN_ID"]


@pytest.fixture  # type: ignore[misc, untyped-decorator]
def unisim(
    tmp_path_factory: pytest.TempPathFactory, pytestconfig: pytest.Config
) -> Iterator[Callable[..., Run]]:
    """`unisim(scenario, **parameters)` gives a `Run`. One that is not judged is checked at last."""
    runs: list[Run] = []
    with ExitStack() as stack:

        def start(scenario: Any = "sample", **options: Any) -> Run:
            options.setdefault("domain", pytestconfig.getoption("unisim_domain", None) or None)
            runs.append(Run(scenario, tmp_path_factory.mktemp("unisim"), **options))
            stack.callback(runs[-1].close)
            return runs[-1]

        yield start
        for run in runs:
            if not run.judged:
                run._passed()

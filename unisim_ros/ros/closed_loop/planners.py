"""Users' programs, and a scenario's run with them: on the virtual clock, or else in real time."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unisim_ros.ros.closed_loop.supervisor import TIMEOUT, ClosedLoop, Result
from unisim_ros.ros.installation import check_node_can_run
from unisim_ros.ros.parameters import PARAMETERS, QOS_PREFIX, Settings, misspelt
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.plain import stated_data

# The node's parameters under a stack with a map server and a localisation of its own.
OWN_LOCALIZATION = {"publish_map": False, "publish_map_to_odom": False, "publish_initialpose": True}
BAD_INPUT = 2  # the node's exit status
_OURS = ("scenario", "duration", "record", "junit", "start_paused", "replay", "follow_clock")


@dataclass(frozen=True)
class Planners:
    """Each command is a program and its arguments. `parameters` are the node's."""

    commands: tuple[tuple[str, ...], ...]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    real_time: bool = False
    watch: int | None = None  # a ROS domain in which to run, at the pace of real time
    timeout: float = TIMEOUT  # s of real time for which they may compute at one instant

    def __post_init__(self) -> None:
        check_node_can_run()
        for name in self.parameters:
            if name in _OURS:
                raise ValueError(f"the parameter {name} is set by the run itself")
            if name not in PARAMETERS and not name.startswith(QOS_PREFIX):
                advice = f"; did you mean {meant}?" if (meant := misspelt(name)) else ""
                raise ValueError(f"the node has no parameter {name}{advice}")
        Settings().changed({n: value for n, value in self.parameters.items() if n in PARAMETERS})

    def run(
        self,
        scenario: Scenario,
        steps: int,
        logs: Path,
        record: Path,
        warn: Callable[[str], object] = lambda _: None,
    ) -> Result:
        """`logs` is a scratch folder that exists, and `record` a folder that does not.

        `warn` is told if the run falls back to real time. Raises `ValueError` if the node refuses
        its input.
        """
        if steps < 1:
            raise ValueError("a run with a planner needs at least one step")
        file = logs / "scenario.json"
        file.write_text(json.dumps(stated_data(scenario)), "utf-8")
        own = {"scenario": file, "duration": steps * scenario.dt, "record": record}
        virtual, paced = not self.real_time, self.watch is not None
        with ClosedLoop(
            logs, scenario.seed, virtual=virtual, paced=paced, domain=self.watch
        ) as loop:
            for words in self.commands:
                loop.start(words)
            result = loop.play({**self.parameters, **own}, warn, self.timeout)
        if result.node_status == BAD_INPUT:
            raise ValueError("; ".join(result.node_said("ERROR")) or result.node_log.read_text())
        return result

"""What tells one crash of a planner from another."""

from __future__ import annotations

import re
from pathlib import Path

from unisim_ros.recording import Outcome

_OUTPUT = re.compile(r"Its last output|It printed nothing")
_OF_ONE_RUN = re.compile(r"\b(pid|process) \d+|\S*/unisim_\w{8}\b\S*")  # and its private folder
# Python's innermost frame and exception, or the exception of C++. `ros2 launch` tags each line.
_RAISED = re.compile(
    r'(File ".*", line \d+).*\n(?:(?:\[\S+\] )?    .*\n)*(?:\[\S+\] )?([A-Za-z_][\w.]*)(?::|$)'
    r"|terminate called after throwing an instance of '(.*)'",
    re.MULTILINE,
)
_AT_SHUTDOWN = ("KeyboardInterrupt", "ExternalShutdownException", "RCLError")


def signature(outcome: Outcome, logs: Path) -> str:
    """Which program has ended and how, and the last exception in the logs with its source line."""
    end = _OF_ONE_RUN.sub("", _OUTPUT.split(outcome.message)[0]).strip()
    text = "\n".join(
        log.read_text("utf-8", "replace") for log in sorted(logs.glob("planner_*.log"))
    )
    raised = (" ".join(filter(None, parts)) for parts in _RAISED.findall(text))
    return " ".join([end, *[each for each in raised if not each.endswith(_AT_SHUTDOWN)][-1:]])

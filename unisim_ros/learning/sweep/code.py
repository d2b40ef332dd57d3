"""The code that decides a run's result. Rows of one table must all come from the same."""

from __future__ import annotations

import socket
from collections.abc import Mapping

from unisim_ros import __version__
from unisim_ros.engine import ARITHMETIC_VERSION
from unisim_ros.learning.sweep.errors import SweepError
from unisim_ros.scenario import Scenario


def code_of(scenario: Scenario) -> dict[str, str]:
    """The version of each part, by its name."""
    return {"unisim_ros": f"{__version__} with arithmetic {ARITHMETIC_VERSION}"}


def require_same_code(wanted: Mapping[str, str], found: Mapping[str, str]) -> None:
    for name, version in wanted.items():
        if found.get(name) != version:
            raise SweepError(
                f"a worker on {socket.gethostname()} has another {name}: {found.get(name)} in "
                f"place of {version}; give every worker the same, and start them again"
            )

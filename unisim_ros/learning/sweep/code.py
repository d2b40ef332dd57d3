"""Fingerprints the code that decides a run's result, so that no table mixes two versions of it."""

from __future__ import annotations

import hashlib
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from unisim_ros.engine import ARITHMETIC_VERSION, PluginError, controller_class, source_file
from unisim_ros.engine.common.arithmetic import motion_version
from unisim_ros.learning.sweep.errors import SweepError
from unisim_ros.learning.sweep.sources import Reads, Sources
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.schema.drivers import AVOIDING
from unisim_ros.scenario.schema.plugins import Plugin
from unisim_ros.scenario.schema.top_level import plugins_of
from unisim_ros.version import __version__

# By class, since a worker that has imported a module keeps it, whatever becomes of its file.
_DIGESTS: WeakKeyDictionary[type, str] = WeakKeyDictionary()
_READS: dict[tuple[object, ...], Reads] = {}  # by the plugins' folder and their classes


def code_of(scenario: Scenario) -> dict[str, str]:
    """The version of each part, by its name. Raises `PluginError` for one that is missing."""
    specs = (*scenario.agents, *(crowd.agent for crowd in scenario.crowds))
    scripted = bool(scenario.triggers or plugins_of(scenario))  # these can bring in any driver
    avoids = scripted or any(spec.driver in AVOIDING for spec in specs)
    arithmetic = motion_version(ARITHMETIC_VERSION, avoids)  # plugins and verdicts read no odometry
    return {
        "unisim_ros": f"{__version__} with arithmetic {arithmetic}",
        **{f"plugin {each.controller}": _digest(scenario, each) for each in plugins_of(scenario)},
    }


@contextmanager
def noting_sources(scenario: Scenario, *, running: bool = False) -> Iterator[Sources]:
    """Once the block ends, the mapping holds all that the scenario's plugins have depended on."""
    found: Sources = {}
    if not (plugins := plugins_of(scenario)):
        yield found
        return
    reads = _READS.setdefault((scenario.plugin_folder, *(p.controller for p in plugins)), Reads())
    with reads.watching():
        yield found
    if running:
        reads.require_current()
    for plugin in (plugin for plugin in plugins if not plugin.file):
        named = str(plugin.controller).rpartition(":")[0]
        for module in (named, controller_class(scenario, plugin).__module__):
            reads.packages.add(module.partition(".")[0])
    files = (source_file(scenario, plugin) for plugin in plugins)
    found |= reads.sources([str(file) for file in files if file], scenario.plugin_folder)


def require_same_modules(wanted: Sources, found: Sources) -> None:
    """`wanted` is from where the sweep was made. Installed packages may differ between machines."""
    for name, known in wanted.items():
        if found.get(name, known) != known:
            raise SweepError(
                f"a worker on {socket.gethostname()} has another {name} than the sweep began "
                "with; give every worker the same, and start them again"
            )


def require_same_code(wanted: Mapping[str, str], scenario: Scenario) -> None:
    """Where a run is about to take place. `wanted` is from where the sweep was made."""
    worker = f"a worker on {socket.gethostname()}"
    try:
        found = code_of(scenario)
    except PluginError as error:
        raise SweepError(
            f"for {worker}, {error}; install the plugin on every worker, or put its file at the "
            "same path there"
        ) from None
    for name, version in wanted.items():
        if found.get(name) != version:
            raise SweepError(
                f"{worker} has another {name} than the sweep began with ({found.get(name)}, not "
                f"{version}); give every worker the same, start them again, and edit no plugin "
                "during a sweep"
            )


def _digest(scenario: Scenario, plugin: Plugin) -> str:
    """Of the file that defines its class."""
    found = controller_class(scenario, plugin)
    if found not in _DIGESTS:
        file = source_file(scenario, plugin)
        source = file.read_bytes() if file and file.is_file() else b""
        _DIGESTS[found] = hashlib.sha256(source).hexdigest()[:16]
    return _DIGESTS[found]

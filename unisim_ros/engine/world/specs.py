"""Fills the constant columns of the kernels' `Model` from the agents' specs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from unisim_ros.backends import layout
from unisim_ros.backends.models import Slot, capabilities
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.common.enums import Driver, MotionModel, Trait
from unisim_ros.engine.device.columns import DTYPES, Table, group_of
from unisim_ros.scenario import AgentSpec
from unisim_ros.scenario.parsing.keys import keys_of
from unisim_ros.scenario.schema.footprint import half_width

# A constant column of the core is filled from the agent key of its name, unless it is listed here.
_COMPUTED: dict[str, Callable[[AgentSpec], float]] = {
    "model": lambda spec: MotionModel[spec.model.upper()],
    "driver": lambda spec: driver_code(spec.driver),
    "traits": lambda spec: (
        (spec.yields or (spec.coordinated and spec.driver != "filter")) << Trait.YIELDS
        | spec.brake_only << Trait.BRAKE_ONLY
        | spec.coordinated << Trait.COORDINATED
    ),
    "corner_count": lambda spec: len(spec.footprint or ()),
    "half_width": lambda spec: (
        0 if capabilities(spec.model).steers else half_width(spec.footprint or ())
    ),
}
_NESTED_KEYS = {name: f"odometry.{name}" for name in ("linear_drift", "angular_drift")}
_FILLED_ELSEWHERE = ("id", "world", "first_corner")  # these depend on the other agents or the batch


def keys_of_columns(columns: Iterable[str]) -> dict[str, str]:
    """The dotted agent key that fills each of these columns of `Model`, unless it is computed.

    Raises `LookupError` for a column that nothing fills, which would otherwise hold zeros.
    """
    keys = {}
    for name in columns:
        if name in _COMPUTED or name in _FILLED_ELSEWHERE:
            continue
        if name not in _NESTED_KEYS and name not in keys_of(AgentSpec):
            raise LookupError(
                f"nothing fills the kernels' column Model::{name}; give AgentSpec a key of that "
                "name, or add it to _COMPUTED or _NESTED_KEYS in engine/world/specs.py"
            )
        keys[name] = _NESTED_KEYS.get(name, name)
    return keys


_KEYS = keys_of_columns(f.name for f in layout.fields("Model") if not group_of(f.name))

# The column of each key of the core that can differ between worlds.
CORE_PARAMETERS = {key: name for name, key in _KEYS.items() if DTYPES[name].kind == "f"}


@dataclass(frozen=True, eq=False)
class SpecTable:
    """One row for each spec, which many agents may share."""

    specs: Sequence[AgentSpec]
    columns: Table  # those of the core, and `z`
    corners: Floats  # of all footprints, one after the other

    @classmethod
    def of(cls, specs: Sequence[AgentSpec]) -> SpecTable:
        values = {name: [_number(spec, key) for spec in specs] for name, key in _KEYS.items()}
        values |= {name: list(map(compute, specs)) for name, compute in _COMPUTED.items()}
        values["z"] = [spec.z for spec in specs]
        columns = {name: np.array(given, DTYPES.get(name, float)) for name, given in values.items()}
        corners = [corner for spec in specs for corner in spec.footprint or ()]
        return cls(specs, columns, np.reshape(corners, (-1, 2)))

    def extended(self, specs: Sequence[AgentSpec]) -> SpecTable:
        if not specs:
            return self
        more = SpecTable.of(specs)
        columns = {n: np.concatenate((c, more.columns[n])) for n, c in self.columns.items()}
        return SpecTable(
            [*self.specs, *specs], columns, np.concatenate((self.corners, more.corners))
        )

    def without(self, row: int) -> SpecTable:
        counts = self.columns["corner_count"]
        first = int(counts[:row].sum())
        return SpecTable(
            [*self.specs[:row], *self.specs[row + 1 :]],
            {n: np.concatenate((c[:row], c[row + 1 :])) for n, c in self.columns.items()},
            np.concatenate((self.corners[:first], self.corners[first + counts[row] :])),
        )


def _number(spec: AgentSpec, key: str) -> float:
    """The value of a dotted key, with 0 for an optional one that is not given."""
    value = attrgetter(key)(spec)
    return 0.0 if value is None else value


def driver_code(driver: str) -> int:
    """The kernels' `Driver`. To them, a plugin's agent has the driver `command`."""
    return int(Driver.COMMAND if driver == "plugin" else Driver[driver.upper()])


def action_of(spec: AgentSpec) -> tuple[Slot, ...]:
    return capabilities(spec.model).actions[spec.control]

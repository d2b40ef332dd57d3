"""The defaults and checks of an agent's keys that depend on its motion model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from unisim_ros.backends import layout
from unisim_ros.backends.models import capabilities
from unisim_ros.scenario.parsing.errors import Fault
from unisim_ros.scenario.parsing.values import LEAST_POSITIVE, MAX_MAGNITUDE, numeral
from unisim_ros.scenario.schema.drivers import COMMANDED

CONTROLS = layout.names("Control")
GRAVITY = 9.81
ARM_LENGTH = 0.15
# An action's bounds are finite unless the user lifts them.
_LIMITS = {"max_accel": 2.0, "max_ang_accel": 6.0}
_IN_FLEETS = ("unicycle", "holonomic")
_COORDINATED = (*COMMANDED, "fleet")

NO_WHEELBASE = "the wheelbase l_f + l_r must be above 0"


def complete_agent(given: dict[str, Any], written: Any) -> None:
    """Fills in the keys whose defaults depend on the model, and checks those that go together."""
    model = given.get("model", "unicycle")
    controls = capabilities(model).actions
    # `defaults` may give a control to a fleet in which some models have no choice.
    if given.get("control") not in controls:
        given["control"] = next(iter(controls))
    for slot in controls[given["control"]]:
        if slot.limit in _LIMITS:
            given.setdefault(slot.limit, _LIMITS[slot.limit])
    if (given.get("driver") == "fleet" or given.get("coordinated")) and model not in _IN_FLEETS:
        cause = f"must be {' or '.join(_IN_FLEETS)} to take part in the fleet, got {model}"
        raise Fault(cause).under(written, "model")
    if given.get("coordinated") and (driver := given.get("driver", "command")) not in _COORDINATED:
        cause = f"needs one of the drivers {', '.join(_COORDINATED)}, got {driver}"
        raise Fault(cause).under(written, "coordinated")
    if model == "bicycle":
        _complete_bicycle(given, written)
    if model == "drone":
        _complete_drone(given, written)


def _ends(given: Mapping[str, Any], name: str) -> tuple[float, float]:
    """The least and the greatest value that a key can have in any world."""
    drawn = (each[1:] for each in given.get("randomize", ()) if each.key == name)
    return next(drawn, (given[name], given[name]))


def _derive(given: dict[str, Any], name: str, value: float) -> None:
    given.setdefault(name, min(max(value, LEAST_POSITIVE), MAX_MAGNITUDE))


def _complete_bicycle(given: dict[str, Any], written: Any) -> None:
    for axle in ("l_f", "l_r"):
        _derive(given, axle, 0.6 * given.get("radius", 0.25))
    if _ends(given, "l_f")[0] + _ends(given, "l_r")[0] < LEAST_POSITIVE:
        if given["l_f"] + given["l_r"] < LEAST_POSITIVE:
            cause = f"and l_r leave no distance between the axles: {NO_WHEELBASE}"
            raise Fault(cause).under(written, "l_f")
        raise Fault(f"lets l_f and l_r both be 0: {NO_WHEELBASE}").under(written, "randomize")


def _complete_drone(given: dict[str, Any], written: Any) -> None:
    if given.get("z", 0.0) < 0:
        cause = (
            f"must be at least 0 for a drone, since that is the ground, got {numeral(given['z'])}"
        )
        raise Fault(cause).under(written, "z")
    for name, value in (("mass", 1.0), ("gravity", GRAVITY), ("arm_length", ARM_LENGTH)):
        given.setdefault(name, value)
    mass, size = _ends(given, "mass")[1], given["arm_length"] / ARM_LENGTH
    _derive(given, "height", 0.2 * size)
    _derive(given, "thrust_max", 0.75 * mass * max(_ends(given, "gravity")[1], GRAVITY))
    _derive(given, "torque_coeff", 0.05 * size)
    for axis, share in (("x", 0.01), ("y", 0.01), ("z", 0.02)):
        _derive(given, f"inertia_{axis}", share * mass * size * size)

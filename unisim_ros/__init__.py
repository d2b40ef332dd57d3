"""A fast, deterministic simulator for fleets of mobile robots."""

from pkgutil import extend_path

# A ROS build puts the generated `msg` and `srv` packages and the compiled kernels elsewhere.
__path__ = extend_path(__path__, __name__)

from unisim_ros.engine import (
    Controller,
    GoalWarning,
    ScriptWarning,
    Simulation,
    Snapshot,
    StepRefused,
    VelocityObstacleSim,
    View,
    VOResult,
)
from unisim_ros.engine.queries import find_first_collision, predict_candidates, predict_live
from unisim_ros.scenario import Scenario, ScenarioError
from unisim_ros.version import __version__

__all__ = [
    "Controller",
    "GoalWarning",
    "Scenario",
    "ScenarioError",
    "ScriptWarning",
    "Simulation",
    "Snapshot",
    "StepRefused",
    "VOResult",
    "VelocityObstacleSim",
    "View",
    "__version__",
    "find_first_collision",
    "predict_candidates",
    "predict_live",
]

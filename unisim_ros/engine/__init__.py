"""The deterministic simulation: its state, its inputs, the stages of a step, and queries.

Other packages import the names below, and the few modules that pyproject.toml lists as the
engine's `public_modules`. All other modules are private to the engine.
"""

from unisim_ros.engine.backend_choice import BACKENDS, select_backend
from unisim_ros.engine.common.arithmetic import ARITHMETIC_VERSION
from unisim_ros.engine.common.enums import NEVER, NOBODY, WALL
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.batch import MAX_WORLD_ID
from unisim_ros.engine.device.transfers import received
from unisim_ros.engine.features import INPUT_TYPES, PARAMETER_KEYS
from unisim_ros.engine.fleet.plans import FleetPlan
from unisim_ros.engine.goal_task import GoalRules, GoalTask
from unisim_ros.engine.maps.drawing import DOOR_COLOURS, ZONE_COLOURS, door_lines, zone_lines
from unisim_ros.engine.models.feature import DivergenceWarning, divergence_message
from unisim_ros.engine.placement import place
from unisim_ros.engine.progress.feature import GoalWarning
from unisim_ros.engine.progress.troubles import Trouble, describe_troubles
from unisim_ros.engine.racing.telemetry import TELEMETRY
from unisim_ros.engine.racing.terrain import terrain_outlines
from unisim_ros.engine.results import (
    COLLISION,
    EVENT,
    NO_EVENTS,
    ActiveFault,
    AgentOrders,
    Bounds,
    OdometryReadings,
    Snapshot,
    State,
    StepRefused,
    StepResult,
    joined,
)
from unisim_ros.engine.sampled_vo import VelocityObstacleSim, VOResult
from unisim_ros.engine.scripts.actions import fault_for
from unisim_ros.engine.scripts.controller import Controller, ScriptWarning
from unisim_ros.engine.scripts.loading import PluginError, controller_class, source_file
from unisim_ros.engine.scripts.view import View
from unisim_ros.engine.simulation import Simulation
from unisim_ros.engine.tasks.report import SHARES, StationReport, TaskReport
from unisim_ros.engine.wheels.readings import VARIANCE_FLOOR
from unisim_ros.engine.work_estimate import DIFFERENTIATING, Work
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.snapshot import NewerSnapshot

__all__ = [
    "ARITHMETIC_VERSION",
    "BACKENDS",
    "COLLISION",
    "DIFFERENTIATING",
    "DOOR_COLOURS",
    "EVENT",
    "INPUT_TYPES",
    "MAX_WORLD_ID",
    "NEVER",
    "NOBODY",
    "NO_EVENTS",
    "PARAMETER_KEYS",
    "SHARES",
    "TELEMETRY",
    "VARIANCE_FLOOR",
    "WALL",
    "ZONE_COLOURS",
    "ActiveFault",
    "AgentOrders",
    "Agents",
    "Bounds",
    "Controller",
    "DivergenceWarning",
    "FleetPlan",
    "GoalRules",
    "GoalTask",
    "GoalWarning",
    "InputError",
    "NewerSnapshot",
    "OdometryReadings",
    "PluginError",
    "ScriptWarning",
    "Simulation",
    "Snapshot",
    "State",
    "StationReport",
    "StepRefused",
    "StepResult",
    "TaskReport",
    "Trouble",
    "VOResult",
    "VelocityObstacleSim",
    "View",
    "Work",
    "controller_class",
    "describe_troubles",
    "divergence_message",
    "door_lines",
    "fault_for",
    "joined",
    "place",
    "received",
    "select_backend",
    "source_file",
    "terrain_outlines",
    "zone_lines",
]

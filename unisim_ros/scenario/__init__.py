"""Users' files (scenarios, maps, routes), read into a checked `Scenario`."""

from .agents import AgentSpec, Lidar, Odometry
from .crowds import MAX_AGENTS, Crowd
from .errors import ScenarioError, ScenarioWarning
from .expectations import Expectation
from .occupancy import OccupancyMap
from .options import Avoidance, Contacts
from .samples import sample_scenarios
from .scenario import Scenario
from .world import Wall

__all__ = [
    "MAX_AGENTS",
    "AgentSpec",
    "Avoidance",
    "Contacts",
    "Crowd",
    "Expectation",
    "Lidar",
    "OccupancyMap",
    "Odometry",
    "Scenario",
    "ScenarioError",
    "ScenarioWarning",
    "Wall",
    "sample_scenarios",
]

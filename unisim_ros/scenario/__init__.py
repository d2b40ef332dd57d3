"""Users' files (scenarios, maps, routes), read into a checked `Scenario`."""

from .agents import AgentSpec, Lidar, Odometry
from .crowds import MAX_AGENTS, Crowd
from .errors import ScenarioError, ScenarioWarning
from .expectations import Expectation
from .lanes import Lane, Route
from .occupancy import OccupancyMap
from .options import Avoidance, Contacts
from .roads import Road, Track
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
    "Lane",
    "Lidar",
    "OccupancyMap",
    "Odometry",
    "Road",
    "Route",
    "Scenario",
    "ScenarioError",
    "ScenarioWarning",
    "Track",
    "Wall",
    "sample_scenarios",
]

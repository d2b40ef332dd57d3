"""Reads scenario files, with their maps, tracks and URDFs, into a checked `Scenario`."""

from unisim_ros.scenario.formats.occupancy import OccupancyMap
from unisim_ros.scenario.formats.urdf.model import Urdf
from unisim_ros.scenario.parsing.errors import ScenarioError, ScenarioWarning
from unisim_ros.scenario.samples import sample_scenarios
from unisim_ros.scenario.scenario import Scenario
from unisim_ros.scenario.schema.agents import AgentSpec
from unisim_ros.scenario.schema.crowds import MAX_AGENTS, Crowd
from unisim_ros.scenario.schema.expectations import Expectation
from unisim_ros.scenario.schema.lanes import Lane, Route
from unisim_ros.scenario.schema.map_and_walls import Wall
from unisim_ros.scenario.schema.options import Avoidance, Contacts
from unisim_ros.scenario.schema.roads import Road, Track
from unisim_ros.scenario.schema.sensors import Frames, Imu, Lidar, Odometry
from unisim_ros.scenario.schema.tasks.key import Job, Station, Tasks
from unisim_ros.scenario.schema.tasks.wander import Wander
from unisim_ros.scenario.schema.zones import Door, Zone

__all__ = [
    "MAX_AGENTS",
    "AgentSpec",
    "Avoidance",
    "Contacts",
    "Crowd",
    "Door",
    "Expectation",
    "Frames",
    "Imu",
    "Job",
    "Lane",
    "Lidar",
    "OccupancyMap",
    "Odometry",
    "Road",
    "Route",
    "Scenario",
    "ScenarioError",
    "ScenarioWarning",
    "Station",
    "Tasks",
    "Track",
    "Urdf",
    "Wall",
    "Wander",
    "Zone",
    "sample_scenarios",
]

"""Gymnasium environments. Importing this registers their ids. PettingZoo's is in `fleet`."""

try:
    import gymnasium
except ImportError:
    raise ImportError("the environments need Gymnasium: pip install gymnasium") from None

from unisim_ros.learning.environments.arena import Arena
from unisim_ros.learning.environments.goals import ReachGoal
from unisim_ros.learning.environments.racing import Race
from unisim_ros.learning.environments.single import AgentEnv
from unisim_ros.learning.environments.task import Task, Transition
from unisim_ros.learning.environments.vector import AgentVectorEnv

__all__ = ["AgentEnv", "AgentVectorEnv", "Arena", "Race", "ReachGoal", "Task", "Transition"]

_DEFAULTS = {
    "unisim_ros/Goal-v0": {"scenario": "sample", "task": "goal"},
    "unisim_ros/Race-v0": {"scenario": "race", "task": "race", "steps_per_action": 5},
}
for _id, _options in _DEFAULTS.items():
    gymnasium.register(
        _id,
        entry_point=f"{__name__}:AgentEnv",
        vector_entry_point=f"{__name__}:AgentVectorEnv",
        kwargs=_options,
    )

"""Gymnasium environments. Importing this registers their ids. PettingZoo's is in `fleet`."""

try:
    import gymnasium
except ImportError:
    raise ImportError("the environments need Gymnasium: pip install gymnasium") from None

from unisim_ros.learning.environments.arena import Arena
from unisim_ros.learning.environments.goals import ReachGoal
from unisim_ros.learning.environments.single import AgentEnv
from unisim_ros.learning.environments.task import Task, Transition
from unisim_ros.learning.environments.vector import AgentVectorEnv

__all__ = ["AgentEnv", "AgentVectorEnv", "Arena", "ReachGoal", "Task", "Transition"]

for _name, _scenario in (("Goal", "sample"), ("Race", "race")):
    gymnasium.register(
        f"unisim_ros/{_name}-v0",
        entry_point=f"{__name__}:AgentEnv",
        vector_entry_point=f"{__name__}:AgentVectorEnv",
        kwargs={"scenario": _scenario},
    )

"""Says what an installation lacks to run the node. Importable without ROS."""

from __future__ import annotations

from importlib.util import find_spec


def check_node_can_run() -> None:
    """Raises ValueError, with the remedy."""
    if not find_spec("unisim_ros.msg"):
        raise ValueError(
            "this installation has no ROS node, which pip cannot build; build the package with "
            "colcon and source that workspace, or use ./dev exec in a checkout"
        )
    if not find_spec("rclpy"):
        raise ValueError("the node needs ROS 2; source it, or use ./dev exec")

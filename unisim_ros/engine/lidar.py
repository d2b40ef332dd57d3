"""Laser scans."""

from __future__ import annotations

import math

from unisim_ros.scenario import Lidar


def beam_angles(lidar: Lidar) -> tuple[float, float]:
    """The first beam's angle in the lidar's frame, and the angle from one beam to the next."""
    if lidar.fov == math.tau:
        return -math.pi, math.tau / lidar.beams
    return (-lidar.fov / 2, lidar.fov / (lidar.beams - 1)) if lidar.beams > 1 else (0.0, lidar.fov)

"""Distances to a scenario's obstacles, by brute force."""

import numpy as np


def obstacle_gap(scenario, x, y):
    """How far each point is from the nearest blocked cell or wall; 0 inside one."""
    points, gaps = np.asarray(x) + 1j * np.asarray(y), [np.full(len(x), np.inf)]
    if scenario.map is not None:
        left, bottom, yaw = scenario.map.origin
        side = scenario.map.resolution
        row, column = np.nonzero(scenario.map.blocked)
        local = (points - complex(left, bottom)) * np.exp(-1j * yaw)
        away = local[:, None] - (column + 0.5 + 1j * (row + 0.5)) * side
        beyond = [np.maximum(abs(part) - side / 2, 0) for part in (away.real, away.imag)]
        gaps.append(np.hypot(*beyond).min(axis=1, initial=np.inf))
    for wall in scenario.walls:
        corners = np.array([complex(*point) for point in wall.points])
        a, b = (corners, np.roll(corners, -1)) if wall.closed else (corners[:-1], corners[1:])
        along = ((points[:, None] - a) / (b - a)).real.clip(0, 1)
        gaps.append(abs(points[:, None] - a - along * (b - a)).min(axis=1))
        if wall.closed:
            winding = np.angle((b - points[:, None]) / (a - points[:, None])).sum(axis=1)
            gaps[-1][abs(winding) > np.pi] = 0
    return np.min(gaps, axis=0)

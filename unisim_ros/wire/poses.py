"""Converts the simulation's state to ROS's 3D poses (position and quaternion) and twists."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends.pose_table import pose_table as pose_table
from unisim_ros.engine import State

Floats = NDArray[np.float64]
Rows = Any  # whatever indexes a column of the state
EVERYONE = slice(None)
PLANAR = np.array([0, 1, 5])  # x, y and yaw, among a message's six axes
MAX_COORDINATE = 1e9  # m


def pose_of(numbers: Sequence[float]) -> Floats:
    """One row of a `pose_table`, from a URDF's `xyz` and `rpy`."""
    x, y, z, roll, pitch, theta = numbers
    return np.asarray(pose_table([x], [y], [z], [theta], [roll], [pitch])[0])


def same_pose(a: Floats, b: Floats) -> bool:
    return bool(np.allclose(a[:3], b[:3], 0, 1e-9) and abs(a[3:] @ b[3:]) > 1 - 1e-12)


def joint_poses(joints: Sequence[Any], positions: Floats) -> Floats:
    """The `pose_table` of each movable joint's child link in its parent, at these positions."""
    x, y, z, roll, pitch, theta = np.array([(*each.xyz, *each.rpy) for each in joints]).T
    axes = np.array([each.axis for each in joints])
    slides = np.array([each.kind == "prismatic" for each in joints])
    table = pose_table(x, y, z, theta, roll, pitch)
    shifts = axes * np.where(slides, positions, 0.0)[:, None]
    table[:, :3] += np.einsum("nij,nj->ni", rotations(theta, roll, pitch), shifts)
    half = np.where(slides, 0.0, 0.5 * positions)[:, None]
    vector, w, turn, cos = table[:, 3:6], table[:, 6:], axes * np.sin(half), np.cos(half)
    scalar = w * cos - (vector * turn).sum(axis=1, keepdims=True)
    table[:, 3:] = np.hstack((w * turn + cos * vector + np.cross(vector, turn), scalar))
    return table


def planar(pose: Any) -> tuple[float, float, float]:
    """x, y and yaw of a geometry_msgs/Pose. Raises ValueError if it is not a proper one."""
    p, q = pose.position, pose.orientation
    if not all(abs(value) <= MAX_COORDINATE for value in (p.x, p.y, p.z)):
        raise ValueError(f"the position must be finite and within {MAX_COORDINATE:g} m")
    length = math.hypot(q.x, q.y, q.z, q.w)
    if not abs(length - 1.0) < 0.05:  # leaves room for numbers typed by hand
        raise ValueError(f"the quaternion must have length 1, got {length:g}")
    return p.x, p.y, math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)


def poses(state: State, rows: Rows = EVERYONE, odometry: Floats | None = None) -> Floats:
    """The `pose_table` of these agents: in `map`, or given the fleet's odometry, in `odom`."""
    x, y, theta = (state.x, state.y, state.theta) if odometry is None else odometry.T
    columns = (x, y, state.z, theta, state.roll, state.pitch)
    return pose_table(*(column[rows] for column in columns))


def rotations(theta: Floats, roll: Floats, pitch: Floats) -> Floats:
    """(n, 3, 3) matrices that take a vector out of the body frame."""
    (sy, sr, sp), (cy, cr, cp) = np.sin((theta, roll, pitch)), np.cos((theta, roll, pitch))
    matrix = (
        (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
        (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
        (-sp, cp * sr, cp * cr),
    )
    return np.array(matrix).transpose(2, 0, 1)


def tilts(state: State, rows: Rows) -> Floats | None:
    """The `rotations` by roll and pitch alone, or None if all these agents are level."""
    roll, pitch = state.roll[rows], state.pitch[rows]
    return rotations(np.zeros(len(roll)), roll, pitch) if roll.any() or pitch.any() else None


def body_twists(state: State, rows: Rows, measured: Floats | None = None) -> Floats:
    """(n, 6) linear and angular velocities along the body's own axes, which tilt with a drone.

    `measured` is (n, 3), and takes the place of the true v, lateral and omega.
    """
    columns = (state.v, state.lateral, state.vz, state.roll_rate, state.pitch_rate, state.omega)
    table = np.array([column[rows] for column in columns]).T
    if measured is not None:
        table[:, PLANAR] = measured
    if (turns := tilts(state, rows)) is not None:
        table[:, :3] = np.einsum("nij,ni->nj", turns, table[:, :3])
    return table


def world_twists(state: State, rows: Rows) -> Floats:
    """(n, 6) linear and angular velocities along the axes of `map`."""
    turns = rotations(state.theta[rows], state.roll[rows], state.pitch[rows])
    twists: Floats = body_twists(state, rows).reshape(-1, 2, 3) @ turns.transpose(0, 2, 1)
    return twists.reshape(-1, 6)

"""Calls kernels/pose_table.cpp. It serves every backend."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import c_int64, c_void_p
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends.cpu import library


@cache
def _function() -> Callable[..., None]:
    function = library().unisim_pose_table
    function.argtypes, function.restype = (c_void_p, c_int64, c_void_p), None
    return function


def pose_table(
    x: ArrayLike,
    y: ArrayLike,
    z: ArrayLike,
    theta: ArrayLike,
    roll: ArrayLike = 0.0,
    pitch: ArrayLike = 0.0,
) -> NDArray[np.float64]:
    """(n, 7) positions and quaternions: the layout of a Pose, and of a Transform.

    `theta` is (n,), and each of the others is that or one number.
    """
    given = (np.asarray(column, np.float64) for column in (x, y, z, theta, roll, pitch))
    columns = [column if column.flags.aligned else column.copy() for column in given]
    count = len(columns[3])
    words: list[int] = []
    for column in columns:
        if column.shape not in ((), (count,)):
            raise ValueError(f"a column of {count} poses has the shape {column.shape}")
        words += column.ctypes.data, column.strides[0] // 8 if column.ndim else 0
    table = np.empty((count, 7))
    _function()((c_int64 * len(words))(*words), count, table.ctypes.data)
    return table

"""Calls kernels/observations.cpp, which describes the arrays. It serves every backend."""

from __future__ import annotations

from ctypes import CDLL, c_double, c_int64, c_void_p
from functools import cache

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends.cpu import library

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


@cache
def _library() -> CDLL:
    loaded, array, whole = library(), c_void_p, c_int64
    loaded.unisim_neighbors.argtypes = (
        *(array, whole, whole, array, whole, whole, c_double, array, array),
    )
    loaded.unisim_track_ahead.argtypes = (array, whole, c_double, array, whole, array, whole, array)
    loaded.unisim_neighbors.restype = loaded.unisim_track_ahead.restype = None
    return loaded


def neighbors(table: Floats, own: Ints, count: int, lap: float) -> tuple[Ints, Floats]:
    """`table` is (9, worlds, agents). Gives (rows, count) indices and (9, rows, count) numbers."""
    nearest, found = np.empty((len(own), count), np.int64), np.empty((9, len(own), count))
    _library().unisim_neighbors(
        *(table.tobytes(), *table.shape[1:], own.tobytes(), len(own), count, lap),
        *(nearest.ctypes.data, found.ctypes.data),
    )
    return nearest, found


def track_ahead(
    stations: bytes, segments: int, lap: float, along: Floats, theta: Floats, ahead: Floats
) -> tuple[Floats, Floats]:
    """Gives (6, *along.shape, looks) numbers of the track, and the heading errors."""
    rows, looks = along.size, len(ahead)
    found = np.empty((6 * looks + 1) * rows)
    _library().unisim_track_ahead(
        *(stations, segments, lap, along.tobytes() + theta.tobytes(), rows),
        *(ahead.tobytes(), looks, found.ctypes.data),
    )
    split = 6 * looks * rows
    return found[:split].reshape(6, *along.shape, looks), found[split:].reshape(along.shape)

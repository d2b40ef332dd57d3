"""Elementary functions and random numbers in NumPy, bit for bit those of the kernels.

A platform's own sine differs in the last bit between libraries, so nothing that reaches the state
may use it. These use only +, -, *, / and sqrt, which IEEE 754 fixes.
"""

from __future__ import annotations

import math
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

ARITHMETIC_VERSION = 4
"""Rises with every release in which the same inputs can give other bits."""

# Pi / 2 as three pieces of 22 bits and a rest, so that a multiple of each piece is exact.
_HALF_PI = tuple(
    map(float.fromhex, ("0x1.921fbp+0", "0x1.5110bp-22", "0x1.184698p-44", "0x1.3198a2e037073p-69"))
)
_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(8, 0, -1)]
_COSINE = [(-1) ** k / math.factorial(2 * k) for k in range(8, 0, -1)]
_ARCTANGENT = [[1 / k for k in range(last, 1, -4)] for last in (19, 21)]  # alternate terms
_ROUNDER = 1.5 * 2.0**52


class Purpose(IntEnum):
    """What a random number is for. Each purpose has streams of its own."""

    PLACEMENT = 1
    GOAL = 2
    HEADING = 3
    LIDAR = 4
    ODOMETRY = 5
    PARAMETER = 6
    LANE = 7
    RACER = 8
    FORECAST = 9
    PLUGIN = 10
    IMU = 11
    TASK = 12


def motion_version(arithmetic_version: int, avoids: bool) -> int:
    """The earliest version in which a run moves the same. `avoids`: it may use avoidance."""
    # Version 2 changed only the odometry, 3 only avoidance, and 4 only fleets and tasks.
    return 1 if arithmetic_version in ((2,) if avoids else (2, 3, 4)) else arithmetic_version


def _horner(coefficients: list[float], z: Floats) -> Floats:
    total = np.full_like(z, coefficients[0])
    for coefficient in coefficients[1:]:
        total = total * z + coefficient
    return total


def _less_quarter_turns(angle: Floats, turns: Floats) -> Floats:
    for piece in _HALF_PI:
        angle = angle - turns * piece
    return angle


def wrap(angle: ArrayLike) -> Floats:
    """The same direction in [-pi, pi]."""
    given = np.asarray(angle, np.float64)
    turns = (given * (0.5 / math.pi) + _ROUNDER) - _ROUNDER
    wrapped = np.clip(_less_quarter_turns(given, 4.0 * turns), -math.pi, math.pi)
    return np.where(np.abs(given) <= math.pi, given, wrapped)


def sincos(angle: ArrayLike) -> tuple[Floats, Floats]:
    """Sine and cosine, to 2 units in the last place for angles up to 1e9."""
    given = np.asarray(angle, np.float64)
    turns = (given * (2.0 / math.pi) + _ROUNDER) - _ROUNDER
    r = _less_quarter_turns(given, turns)
    z = r * r
    sine = r + r * z * _horner(_SINE, z)
    cosine = 1.0 + z * _horner(_COSINE, z)
    quadrant = turns.astype(np.int64) & 3
    odd = (quadrant & 1) == 1
    sine, cosine = np.where(odd, cosine, sine), np.where(odd, sine, cosine)
    return np.where(quadrant >= 2, -sine, sine), np.where((quadrant + 1) & 2, -cosine, cosine)


def atan2(y: ArrayLike, x: ArrayLike) -> Floats:
    """The direction of (x, y) in [-pi, pi], and 0 for the zero vector."""
    y, x = np.asarray(y, np.float64), np.asarray(x, np.float64)
    large, small = np.maximum(abs(x), abs(y)), np.minimum(abs(x), abs(y))
    # Measured from the nearest multiple of pi / 8, the series is short.
    eighths = (small > 0.2 * large).astype(np.int64) + (small > 0.67 * large)
    slope = np.array([0.0, 0.41421356237309503, 1.0])[eighths]
    t = (small - slope * large) / np.where(large > 0, large + slope * small, 1.0)
    z = t * t
    odd, even = (_horner(terms, z * z) for terms in _ARCTANGENT)
    angle = eighths * (math.pi / 8) + (t + t * z * (even * z - odd))
    angle = np.where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = np.where(x < 0, math.pi - angle, angle)
    return np.where(y < 0, -angle, angle)


def uniform(
    seed: int,
    purpose: Purpose,
    agent: ArrayLike,
    draw: ArrayLike = 0,
    world: ArrayLike = 0,
    episode: ArrayLike = 0,
    step: ArrayLike = 0,
) -> Floats:
    """Numbers in [0, 1) that depend on the arguments alone. Arrays broadcast."""
    key = np.zeros((), np.uint64)
    with np.errstate(over="ignore"):
        for part in (seed, world, episode, int(purpose), agent, step, draw):
            # The output function of SplitMix64, once for each part of the key.
            key = (key ^ np.asarray(part).astype(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
            key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            key = key ^ (key >> np.uint64(31))
    return np.asarray((key >> np.uint64(11)).astype(np.float64) * 2.0**-53)

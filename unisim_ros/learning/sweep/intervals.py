"""Estimates with their 95% confidence intervals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

CONFIDENCE = 0.95

_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
_MOST_DEGREES = 2000  # beyond which Student's t is within 0.1% of its limit


class Estimate(NamedTuple):
    """None stands for what too few runs cannot tell."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def columns(self, name: str) -> dict[str, float | None]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def divided(self, by: float) -> Estimate:
        return Estimate(*(None if number is None else number / by for number in self))


def rate(hits: int, trials: int) -> Estimate:
    """With Wilson's score interval, which keeps a width when no trial or every trial hits."""
    if not trials:
        return Estimate()
    centre = hits + _Z**2 / 2
    spread = _Z * math.sqrt(hits * (trials - hits) / trials + _Z**2 / 4)
    low, high = ((centre + side * spread) / (trials + _Z**2) for side in (-1, 1))
    return Estimate(hits / trials, low if hits else 0.0, high if hits < trials else 1.0)


def mean(samples: Sequence[float], least: float = 0.0, most: float = math.inf) -> Estimate:
    """With Student's t interval, cut to the values that a sample can have."""
    count = len(samples)
    if count < 2:
        return Estimate(*map(float, samples))
    centre = math.fsum(samples) / count
    variance = math.fsum((sample - centre) ** 2 for sample in samples) / (count - 1)
    spread = _critical_t(min(count - 1, _MOST_DEGREES)) * math.sqrt(variance / count)
    return Estimate(centre, max(centre - spread, least), min(centre + spread, most))


@cache
def _critical_t(degrees: int) -> float:
    """By bisection. With t = sqrt(degrees) tan(angle), the density is cos(angle)^(degrees - 1)."""
    low, high = 0.0, math.pi / 2
    whole = _cosine_power_integral(degrees - 1, high)
    for _ in range(60):
        angle = (low + high) / 2
        if _cosine_power_integral(degrees - 1, angle) < CONFIDENCE * whole:
            low = angle
        else:
            high = angle
    return math.sqrt(degrees) * math.tan(low)


def _cosine_power_integral(power: int, angle: float) -> float:
    sin, cos = math.sin(angle), math.cos(angle)
    integral = sin if power % 2 else angle
    for n in range(2 + power % 2, power + 1, 2):
        integral = (cos ** (n - 1) * sin + (n - 1) * integral) / n
    return integral

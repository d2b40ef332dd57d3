"""The models in plain NumPy, by brute force. Points in the plane are complex numbers."""

from typing import NamedTuple

import numpy as np

INTEGRATORS = ("euler", "semi_implicit", "rk2", "rk4", "exact")


def advance(integrator, p, theta, v, omega, dt):
    """A unicycle's position and heading after one step."""

    def velocity(after):
        return v * np.exp(1j * (theta + omega * after))

    start, middle, end = velocity(0), velocity(dt / 2), velocity(dt)
    mean = {
        "euler": start,
        "semi_implicit": end,
        "rk2": middle,
        "rk4": (start + 2 * middle + 2 * middle + end) / 6,
        "exact": middle * np.sinc(omega * dt / (2 * np.pi)),
    }[integrator]
    return p + mean * dt, theta + omega * dt


def limited(wanted, current, top, most_change):
    return np.clip(np.clip(wanted, -top, top), current - most_change, current + most_change)


def touching(p, radius):
    """The pairs of places, lower first, whose discs touch."""
    apart = p[:, None] - p
    touch = apart.real**2 + apart.imag**2 <= (radius[:, None] + radius) ** 2
    return pairs_where(touch)


def touching_among_many(p, radius):
    """The same in linear memory: each disc against those that follow it along x."""
    order = np.argsort(p.real)
    p, radius, found = p[order], radius[order], set()
    for offset in range(1, len(p)):
        apart = p[offset:] - p[:-offset]
        if apart.real.min() > 2 * radius.max():
            break
        reach = radius[offset:] + radius[:-offset]
        for k in np.flatnonzero(apart.real**2 + apart.imag**2 <= reach**2):
            found.add(tuple(sorted(order[[k, k + offset]].tolist())))
    return found


def pairs_where(matrix):
    return set(zip(*(side.tolist() for side in np.nonzero(np.triu(matrix, 1)))))


def disc_gaps(p, radius):
    """Between every two discs, and infinite from one to itself."""
    gaps = abs(p[:, None] - p) - (radius[:, None] + radius)
    np.fill_diagonal(gaps, np.inf)
    return gaps


def swept_gaps(start, end, radius):
    """The least gap of every two discs that go straight from `start` to `end`, and when, 0 to 1."""
    apart, move = start[:, None] - start, (end - start)[:, None] - (end - start)
    when = np.clip(-(apart * move.conj()).real / np.maximum(abs(move) ** 2, 1e-300), 0, 1)
    gaps = abs(apart + move * when) - (radius[:, None] + radius)
    np.fill_diagonal(gaps, np.inf)
    return gaps, when


def first_collision(agents, controls, dt, steps, integrator="euler", continuous=False):
    p = np.array([complex(agent["x"], agent["y"]) for agent in agents])
    theta, radius = (np.array([agent[key] for agent in agents]) for key in ("theta", "radius"))
    found = touching(p, radius)
    for step in range(steps + 1):
        if found:
            ids = [sorted((agents[a]["id"], agents[b]["id"])) for a, b in found]
            return step, sorted(map(tuple, ids))
        if step < steps:
            v, omega = np.array([own[step] for own in controls], float).T
            before, (p, theta) = p, advance(integrator, p, theta, v, omega, dt)
            found = touching(p, radius)
            if continuous:
                found |= pairs_where(swept_gaps(before, p, radius)[0] <= 0)
    return None


class Shape(NamedTuple):
    """A convex polygon, thickened by a radius. `corners` is (..., corners)."""

    corners: np.ndarray
    radius: float = 0.0


def body(spec, p, theta):
    """An agent's disc or footprint at one pose, or at an array of them."""
    p, heading = np.asarray(p)[..., None], np.exp(1j * np.asarray(theta))[..., None]
    if spec.footprint is None:
        return Shape(p, spec.radius)
    return Shape(p + heading * np.array([complex(*corner) for corner in spec.footprint]))


def segment(a, b):
    return Shape(np.array([complex(*a), complex(*b)]))


def gap(a, b):
    """The widest strip that parts two shapes; below 0, the shortest move that would part them.

    The best direction is across an edge, or from a corner of one to a corner of the other.
    """
    leading = np.broadcast_shapes(a.corners.shape[:-1], b.corners.shape[:-1])
    one, other = (np.broadcast_to(s.corners, (*leading, s.corners.shape[-1])) for s in (a, b))
    between = (other[..., :, None] - one[..., None, :]).reshape(*leading, -1)
    across = [1j * (np.roll(corners, 1, -1) - corners) for corners in (one, other)]
    ways = np.concatenate([between, *across, -across[0], -across[1]], -1)
    widths = (between[..., None, :] * np.exp(-1j * np.angle(ways))[..., None]).real.min(-1)
    return widths.max(-1) - a.radius - b.radius


def gaps_of_bodies(specs, p, theta):
    """{(a, b): gap} for all agents, at one set of poses or at rows of them."""
    shapes = [body(spec, p[..., k], theta[..., k]) for k, spec in enumerate(specs)]
    return {(a, b): gap(shapes[a], shapes[b]) for b in range(len(specs)) for a in range(b)}

"""A Monte Carlo forecast of the finish, from each entrant's recent speed and acceleration."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unisim_ros.engine import checks
from unisim_ros.engine.arithmetic import Floats, Purpose, uniform
from unisim_ros.engine.racing.feature import MARKS, mark_steps
from unisim_ros.engine.racing.standings import Field
from unisim_ros.engine.world import World

FORECAST = np.dtype(
    [
        ("id", "i8"),
        *((n, "f8") for n in ("win_probability", "expected_position", "expected_finish_time")),
    ]
)
MAX_SAMPLES = 100_000
_DRAWS_AT_ONCE = 500_000


class Belief(NamedTuple):
    """How far a window is trusted. These are fitted on other seeds than those of the benchmark."""

    luck: float = 0.03  # a difference in pace up to this is in part traffic and mood
    lasting: float = 0.3  # the share of it that lasts
    form: float = 0.3  # and of the pace that its lead over the whole race shows
    trend: float = 0.05  # the share of an acceleration that goes on
    horizon: float = 10.0  # for so long, s
    pace_spread: float = 0.0035  # the scale of the error in pace
    wander: float = 0.015  # and of the seconds won and lost, for each root of a second


class Outlook(NamedTuple):
    """Each is (worlds, entrants). Distances are in seconds of par, so a usual speed is 1."""

    left: Floats
    speed: Floats
    acceleration: Floats
    watched: Floats  # the length of the window, s
    clock: Floats  # when it goes on, after any pit stop; or when it finished


def outlook_of(field: Field) -> Outlook:
    world, par, progress = field.world, field.par(), field["race.progress"]
    dt, every = world.scene.scenario.dt, mark_steps(world.scene.scenario)
    raced, here = field["race.raced"], par.seconds_to(progress)
    steps = [np.maximum(raced // every - back, 0) * every for back in (2, 1, 0)]
    places = [par.seconds_to(field[name]) for name in MARKS]
    # The window leaves out the standing start.
    since = np.select([step > 0 for step in steps], steps, raced)
    start = np.select([step > 0 for step in steps], places, here)
    watched = (raced - since) * dt
    unseen = np.maximum(0.5 * every * dt - watched, 0)
    speed = (here - start + unseen) / (watched + unseen)
    early, late = every * dt, np.maximum(raced - steps[1], 1) * dt
    gain = (here - places[1]) / late - (places[1] - places[0]) / early
    acceleration = np.where(steps[0] > 0, gain / (0.5 * (early + late)), 0.0)
    now = (world.stepper.age - world.batch.columns["start"][:, None]) * dt
    left = par.seconds_to(np.full_like(progress, field.distance)) - here
    finished = field.finished
    return Outlook(
        np.where(finished, 0.0, np.maximum(left, 0.0)),
        np.where(field.retired, 0.0, np.maximum(speed, 0.0)),
        acceleration,
        watched,
        np.where(finished, field["race.finish_time"], now + field["race.pit"]),
    )


def arrivals(outlook: Outlook, noise: Floats, belief: Belief) -> Floats:
    """(samples, entrants): the finish times in one world, for standard logistic `noise`."""
    left, seen, acceleration, watched, clock = outlook
    moving = seen > 0
    usual = float(np.median(seen[moving])) if moving.any() else 1.0
    luck = belief.luck * usual
    speed = np.where(moving, seen - (1 - belief.lasting) * np.clip(seen - usual, -luck, luck), 1.0)
    lead = (np.median(left) - left) / (clock + 20)
    speed = speed * (1 + np.clip(belief.form * lead, -belief.luck, belief.luck))
    # s + v T + a T^2 / 2 up to the horizon, and then the speed that it has there.
    most = 0.5 * speed / belief.horizon
    a, horizon = np.clip(belief.trend * acceleration, -most, most), belief.horizon
    covered = np.minimum(speed * horizon + a * horizon * horizon / 2, left)
    reached = np.sqrt(speed * speed + 2 * a * covered)
    time = 2 * covered / (speed + reached) + (left - covered) / reached
    # A young window, or one that is far from the field's, says less.
    doubt = belief.pace_spread * (1 + 2 * np.maximum(1 - watched / 20, 0))
    doubt = doubt + 0.1 * np.clip(np.abs(speed / usual - 1) - belief.luck, 0, 1)
    spread = np.minimum(np.sqrt(doubt * doubt + belief.wander**2 / np.maximum(time, 1e-9)), 0.3)
    return np.asarray(clock + np.where(moving | (left == 0), time, np.inf) * np.exp(spread * noise))


def forecast(world: World, samples: int = 1000, belief: Belief | None = None) -> np.recarray:
    samples = checks.whole(samples, "samples", 1, MAX_SAMPLES)
    field, batch = Field(world), world.batch
    if not field:
        return field.records(FORECAST)
    outlook, order = outlook_of(field), field.order()
    wins, positions, times = np.zeros((3, batch.count, len(field)))
    some = max(_DRAWS_AT_ONCE // len(field), 1)
    for slot, ranked in enumerate(order):  # so that those who never arrive stay in their order
        own = Outlook(*(column[slot, ranked] for column in outlook))
        which = batch.ids[slot], batch.columns["episode"][slot]
        for first in range(0, samples, some):
            draws = np.arange(first, min(first + some, samples))[:, None]
            share = uniform(
                world.scene.scenario.seed, Purpose.FORECAST, field.ids[ranked], draws, *which
            )
            share = np.maximum(share, 2.0**-53)
            finish = arrivals(own, np.log(share / (1 - share)), belief or Belief())
            place = np.argsort(np.argsort(finish, kind="stable"), kind="stable")
            wins[slot, ranked] += (place == 0).sum(axis=0)
            positions[slot, ranked] += (place + 1).sum(axis=0)
            times[slot, ranked] += finish.sum(axis=0)
    return field.records(
        FORECAST,
        np.argsort(positions, kind="stable"),
        win_probability=wins / samples,
        expected_position=positions / samples,
        expected_finish_time=np.where(np.isfinite(times), times / samples, np.nan),
    )

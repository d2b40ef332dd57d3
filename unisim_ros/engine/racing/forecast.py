"""A Monte Carlo forecast of the finish, from each entrant's recent speed and acceleration.

Speed varies widely round a lap, so progress is measured in par: the seconds that the vehicle would
need to get there alone. Each sample solves s + v T + a T^2 / 2 for the time T to the finish, and
adds noise. A built-in racer's recent speed is mostly traffic and chance, so only a part of its
advantage is assumed to last; any other driver is assumed to keep its speed. A pit stop costs the
time to brake, to stand and to regain speed, and the car then rejoins in traffic.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Purpose, uniform
from unisim_ros.engine.common.enums import Driver
from unisim_ros.engine.racing.feature import MARKS, mark_steps
from unisim_ros.engine.racing.par import Par
from unisim_ros.engine.racing.standings import Field
from unisim_ros.engine.world.world import World

FORECAST = np.dtype(
    [
        ("id", "i8"),
        *((n, "f8") for n in ("win_probability", "expected_position", "expected_finish_time")),
    ]
)
MAX_SAMPLES = 100_000
FASTEST = 1.05  # of par, for a racer
HELD_UP = 0.03  # a window that is this much slower than its best part holds a hold-up
_DRAWS_AT_ONCE = 500_000


class Belief(NamedTuple):
    """How far a window is trusted. These are fitted on other seeds than those of the benchmark."""

    boldness: float = 0.04  # the pace that a racer gains from the least aggression to the most
    settling: float = 170.0  # s of racing after which half of the rest of its edge in pace lasts
    form: float = 0.06  # the share that lasts of the pace that its lead over the whole race shows
    trend: float = 0.025  # the share of an acceleration that goes on
    horizon: float = 10.0  # for so long, s
    rejoining: float = 0.5  # the share of its edge that is left after a pit stop
    halting: float = 0.93  # on the time that braking for a stop and gaining speed take at par
    pace_spread: float = 0.0025  # the scale of the error in pace
    start_spread: float = 0.02  # and of that while the field sorts itself out, times its age in s
    traffic_spread: float = 0.012  # and of that after a pit stop, or with another driver
    doubt: float = 0.014  # and as a share of its edge
    wander: float = 0.033  # the scale of the seconds won and lost, for each root of a second
    halt_spread: float = 0.18  # and as a share of the time of braking and gaining speed
    upside: float = 0.7  # on its good luck after a pit stop, since traffic mostly costs time


class Outlook(NamedTuple):
    """Each is (worlds, entrants). Distances are in seconds of par, so a usual speed is 1."""

    left: Floats  # from where it is, or from where it will stand for a pit stop
    speed: Floats  # over the window
    acceleration: Floats
    raced: Floats  # s, without pit stops
    clock: Floats  # now, plus what it has yet to stand; or when it finished
    halt: Floats  # what braking for a pit stop and gaining speed after it will add to that, s
    has_stopped: NDArray[np.bool_]  # it has been sent to a pit stop
    is_racer: NDArray[np.bool_]  # the built-in driver, whose pace is near par unless it is held up
    aggression: Floats


def outlook_of(field: Field) -> Outlook:
    world, par = field.world, field.par()
    dt, racing = world.scene.scenario.dt, ~field.finished
    has_stopped, is_racer = field["race.pit_seconds"] > 0, field["driver"] == Driver.RACER
    speed, acceleration = _recent_motion(field, par, is_racer, has_stopped)

    stand, v = field["race.pit"], np.maximum(field["v"], 0.0)
    braking, place = par.stopping(field["race.progress"], v * (stand > 0), field.distance)
    goes_on = racing & (place < field.distance)
    gaining = par.catching_up(place, v * (stand == 0), field.distance, has_stopped & goes_on)
    left = par.seconds_to(np.full_like(place, field.distance)) - par.seconds_to(place)
    now = (world.episode_steps[:, None]) * dt
    return Outlook(
        left * goes_on,
        np.where(field.retired, 0.0, speed),
        acceleration,
        field["race.raced"] * dt,
        np.where(racing, now + stand * goes_on, field["race.finish_time"]),
        (braking + gaining) * racing,
        has_stopped,
        is_racer,
        field["race.aggression"],
    )


def _recent_motion(
    field: Field, par: Par, is_racer: NDArray[np.bool_], has_stopped: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """Speed and acceleration over the window, which leaves out the standing start and pit stops.

    It also leaves out a racer's spell in a queue, and anybody's restart after a stop.
    """
    scenario = field.world.scene.scenario
    dt, every = scenario.dt, mark_steps(scenario)
    raced, here = field["race.raced"], par.seconds_to(field["race.progress"])
    steps = [np.maximum(raced // every - back, 0) * every for back in (2, 1, 0)]
    places = [par.seconds_to(field[name]) for name in MARKS]
    since = np.select([step > 0 for step in steps], steps, raced)
    start = np.select([step > 0 for step in steps], places, here)
    watched, least = (raced - since) * dt, 0.5 * every * dt
    unseen = np.maximum(least - watched, 0)
    speed = np.maximum((here - start + unseen) / (watched + unseen), 0.0)
    early, late = every * dt, np.maximum(raced - steps[1], 1) * dt
    gain = (here - places[1]) / late - (places[1] - places[0]) / early
    acceleration = np.where(steps[0] > 0, gain / (0.5 * (early + late)), 0.0)

    # The best of the window's parts, and of the race before it.
    spans = np.diff([*steps, raced], axis=0, prepend=0) * dt
    covered = np.diff([*places, here], axis=0, prepend=0)
    best = np.where(spans >= least, covered / np.maximum(spans, least), 0.0).max(axis=0)
    best = np.minimum(best, FASTEST)  # it may have been driven before the rain
    held = (has_stopped & (speed < best)) | (is_racer & (speed < (1 - HELD_UP) * best))
    return np.where(held, best, speed), np.where(held, 0.0, acceleration)


def prospects(outlook: Outlook, belief: Belief) -> tuple[Floats, Floats, Floats]:
    """When each goes on, the seconds that it then needs, and the scale of their relative error."""
    left, seen, acceleration, raced, clock, halt, has_stopped, is_racer, aggression = outlook
    moving = seen > 0
    usual = np.ma.median(np.ma.array(seen, mask=~moving), axis=1, keepdims=True).filled(1.0)
    edge = np.where(moving, seen / usual - 1, 0.0)
    need = left + (raced + halt) * usual
    lead = (np.median(need, axis=1, keepdims=True) - need) / (raced + 20)
    # A racer's window is mostly traffic and mood. Of other drivers nothing else is known.
    known = belief.boldness * (aggression - np.median(aggression, axis=1, keepdims=True))
    gain = known + raced / (raced + belief.settling) * (edge - known) + belief.form * (lead - known)
    gain = np.where(is_racer, np.where(has_stopped, belief.rejoining, 1.0) * gain, edge)
    speed = usual * np.maximum(1 + gain, 1e-9)
    # s + v T + a T^2 / 2 up to the horizon, and then the speed that it has there.
    most = 0.5 * speed / belief.horizon
    a, horizon = np.clip(belief.trend * acceleration, -most, most), belief.horizon
    covered = np.minimum(speed * horizon + a * horizon * horizon / 2, left)
    reached = np.sqrt(speed * speed + 2 * a * covered)
    time = 2 * covered / (speed + reached) + (left - covered) / reached
    pace = belief.pace_spread + belief.start_spread / (raced + 10)
    pace = pace + belief.doubt * np.minimum(np.abs(edge), 1)
    pace = np.hypot(pace, belief.traffic_spread * (has_stopped | ~is_racer))
    seconds = np.sqrt(
        (pace * time) ** 2 + belief.wander**2 * time + (belief.halt_spread * halt) ** 2
    )
    time = time + belief.halting * halt
    spread = np.minimum(seconds / np.maximum(time, 1e-9), 0.3)
    return clock, np.where(moving | (left == 0), time, np.inf), spread


def forecast(world: World, samples: int = 1000, belief: Belief | None = None) -> np.recarray:
    samples = checks.whole(samples, "samples", 1, MAX_SAMPLES)
    field, batch = Field(world), world.batch
    if not field:
        return field.records(FORECAST)
    outlook, order, belief = outlook_of(field), field.order(), belief or Belief()
    expected = *prospects(outlook, belief), np.where(outlook.has_stopped, belief.upside, 1.0)
    wins, positions, times = np.zeros((3, batch.count, len(field)))
    some = max(_DRAWS_AT_ONCE // len(field), 1)
    for k, ranked in enumerate(order):  # so that those who never arrive stay in their order
        clock, time, spread, upside = (column[k, ranked] for column in expected)
        which = batch.ids[k], batch.columns["episode"][k]
        for first in range(0, samples, some):
            draws = np.arange(first, min(first + some, samples))[:, None]
            share = uniform(
                world.scene.scenario.seed, Purpose.FORECAST, field.ids[ranked], draws, *which
            )
            share = np.maximum(share, 2.0**-53)
            noise = np.log(share / (1 - share))  # logistic
            finish = clock + time * np.exp(spread * np.maximum(noise, upside * noise))
            place = np.argsort(np.argsort(finish, kind="stable"), kind="stable")
            wins[k, ranked] += (place == 0).sum(axis=0)
            positions[k, ranked] += (place + 1).sum(axis=0)
            times[k, ranked] += finish.sum(axis=0)
    return field.records(
        FORECAST,
        np.argsort(positions, kind="stable"),
        win_probability=wins / samples,
        expected_position=positions / samples,
        expected_finish_time=np.where(np.isfinite(times), times / samples, np.nan),
    )

"""Races on real circuits, the forecast's skill, and the speed of a large field."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from bench.report import cpu_seconds, table
from testbed.data import PUBLIC_DATA
from testbed.racing import (
    SAMPLE_RANGES,
    SAMPLE_TRACK,
    calibration,
    forecast_races,
    forecast_stops,
    from_order,
    of_leaders,
    race,
    run_out,
    scores,
)
from unisim_ros.engine.racing.inputs import Rain

RIVAL = Path(__file__).parents[1] / "examples" / "rival.yaml"
TRACKS = PUBLIC_DATA / "tracks"


def circuits() -> None:
    rows = []
    for track in [*sorted(TRACKS.glob("*/*.csv")), SAMPLE_TRACK]:
        for rain in (0.0, 1.0):
            sim = race(track)
            sim.apply(Rain(rain))
            counts, board = run_out(sim), sim.leaderboard()
            outcome = [counts[kind] for kind in ("finish", "off_track", "collision")]
            slowest = float((board.progress / board.finish_time).min())
            name = f"{track.parent.name}/{track.stem}"
            rows.append([name, f"{rain:g}", *outcome, float(board.finish_time[0]), slowest])
    header = ["circuit", "rain", "finishers", "off track", "contacts", "winner, s", "slowest, m/s"]
    table("20 cars, three laps, dt 0.02", header, rows)


def forecasts(count: int = 100) -> None:
    races, others = (
        forecast_races(race(SAMPLE_TRACK, dt=0.05, seed=seed, worlds=count)) for seed in (1, 2)
    )
    rivals: dict[str, tuple[Any, Any]] = {
        "forecast": (races.win_probability, races.expected_position),
        "half-way order, with the odds of 100 other races": from_order(races, others),
        "half-way order, taken as final": ((races.half_way == 1) * 1.0, races.half_way * 1.0),
    }
    table(
        f"Half-way forecasts of {count} races of 20 cars; finish times are off by "
        f"{np.sqrt(np.square(races.time_error).mean()):.1f} s (root mean square)",
        ["from", "Brier score, winner", "squared error, places"],
        [[name, *scores(races, *said)] for name, said in rivals.items()],
    )
    header = ["chance to win", "forecasts", "wins expected", "wins", "standard deviation"]
    table("Calibration of those forecasts", header, calibration(races))


def pit_stops(count: int = 100) -> None:
    sim = race(SAMPLE_TRACK, dt=0.05, seed=5, worlds=count, randomize=SAMPLE_RANGES)
    table(
        f"The leader stops for 5 s in each of {count} races of the sample's 20 cars",
        ["forecast", "its wins expected", "its wins", "its place expected", "its place", "Brier"],
        [
            [phase, *of_leaders(r), scores(r, r.win_probability, r.expected_position)[0]]
            for phase, r in forecast_stops(sim, 5.0).items()
        ],
    )


def speed(track: Path, count: int = 1000, seconds: float = 60.0) -> list[Any]:
    sim = race(track, count, dt=0.01)
    start, began = sim.leaderboard().progress.mean(), time.process_time()
    sim.step(sim.scenario.steps_in(seconds))
    factor = seconds / (time.process_time() - began)
    pace = float(sim.leaderboard().progress.mean() - start) / seconds
    return [track.stem, f"{factor:.1f}x", pace, sim.collision_count]


def plugin_sweep(races: int = 10) -> None:
    """The sweep of the example's races, for fewer seeds. The estimate counts its start once."""
    with tempfile.TemporaryDirectory() as scratch:
        one, all_of_them = (
            cpu_seconds(
                "sweep", RIVAL, "--seeds", seeds, "--workers", 1, "-o", f"{scratch}/{seeds}"
            )
            for seeds in (1, races + 1)
        )
    each = (all_of_them - one) / races
    header = ["a race, s of CPU time", "100 races on two cores, s"]
    table("A sweep of examples/rival.yaml", header, [[each, one + 49 * each]])


def run() -> None:
    plugin_sweep()
    circuits()
    forecasts()
    pit_stops()
    if not (full_size := sorted(TRACKS.glob("tumftm/S*.csv"))):
        print(f"Real circuits and the large field are skipped: they need {TRACKS}.")
        return
    table(
        "1,000 racers for a minute at dt 0.01, one thread",
        ["circuit", "faster than real time", "mean speed, m/s", "contacts"],
        [speed(track) for track in full_size],
    )

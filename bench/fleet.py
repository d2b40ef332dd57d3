"""The driver `fleet` in warehouses and on the League of Robot Runners' instances."""

from __future__ import annotations

import resource
import time

from bench.report import table
from testbed import fleets
from unisim_ros import Scenario, Simulation

BEST_KNOWN = {100: ("I-04", 1741), 200: ("I-03", 3042)}


def start(scenario: Scenario) -> Simulation:
    return Simulation(scenario, "cpu", threads=1)


def endless(name: str, cells: fleets.Cells, count: int, seconds: int) -> list[object]:
    scenario, next_goal = fleets.random_goals(cells, count)
    began = time.process_time()
    sim = start(scenario)
    shift = fleets.work(sim, seconds, next_goal)
    speed = seconds / (time.process_time() - began)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    rate = float(shift.goals.sum() / seconds)
    return [name, count, seconds, rate, shift.longest_idle, sim.collision_count, speed, megabytes]


def one_goal_each(count: int) -> list[object]:
    sim = start(fleets.random_goals(fleets.racks(10, 20, 25), count)[0])
    while sim.goals_reached < count and sim.time < 3600:
        sim.step(20)
    return [count, sim.goals_reached, sim.time, sim.collision_count]


def league(count: int) -> list[object]:
    scenario, next_goal = fleets.league(count)
    sim = start(scenario)
    errands = int(fleets.work(sim, 500, next_goal).goals.sum())
    name, best = BEST_KNOWN[count]
    return [name, count, errands, best, sim.collision_count]


def run() -> None:
    warehouse, name = fleets.racks(10, 20, 25), "warehouse-10-20-10-2-1"
    cases = [
        (name, warehouse, 100, 600),
        (name, warehouse, 400, 600),
        (name, warehouse, 1000, 3600),
    ]
    if fleets.LEAGUE.parent.exists():
        table(
            "League of Robot Runners 2023, 500 s",
            ["instance", "robots", "errands", "best known", "contacts"],
            map(league, BEST_KNOWN),
        )
        scattered = fleets.read_cells(fleets.LEAGUE.with_suffix(".map"))
        cases.append(("random-32-32-20, half full", scattered, 410, 600))
    else:
        print(f"The League's instances are skipped: they need {fleets.LEAGUE.parent}.")
    table(
        f"One goal each in {name}",
        ["robots", "arrived", "the last after (s)", "contacts"],
        [one_goal_each(1000)],
    )
    cases.append(("the warehouse ten times as large", fleets.racks(32, 66, 78), 10_000, 300))
    header = ["map", "robots", "seconds", "goals a second", "longest without a goal (s)"]
    table(
        "Endless random goals, radius 0.35 m, one thread, with the start-up",
        [*header, "contacts", "times real time", "peak memory so far (MB)"],
        [endless(*case) for case in cases],
    )

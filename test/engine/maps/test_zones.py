"""Zones, against polygons and cells that are looked up in another way."""

import math

import numpy as np
import pytest
from matplotlib.path import Path

from test.engine.scenes import BOX, room
from testbed.data import PUBLIC_DATA
from unisim_ros import Scenario, Simulation
from unisim_ros.engine import place

pytestmark = pytest.mark.filterwarnings("ignore::unisim_ros.GoalWarning")

HALL = [[0, 0], [10, 0], [10, 5], [0, 5], [0, 0]]
RACK = {"points": [[2, 1], [8, 1], [8, 4], [2, 4]], "closed": True}


def box(left, bottom, right, top):
    return [[left, bottom], [right, bottom], [right, top], [left, top]]


def keep_out(*sides):
    return {"name": "yard", "kind": "keep_out", "points": box(*sides)}


def robot(start, goal, **keys):
    return {"x": start[0], "y": start[1], "goal": goal, "driver": "suggestion", **keys}


def simulation(agents, zones, backend="cpu", **keys):
    return Simulation(Scenario.from_dict({"agents": agents, "zones": zones, **keys}), backend)


def drive(sim, seconds=60):
    """(steps, agents, 2) positions, until all have arrived."""
    path = [np.column_stack((sim.state.x, sim.state.y))]
    while sim.time < seconds and sim.goals_reached < len(sim.agents):
        sim.step()
        path.append(np.column_stack((sim.state.x, sim.state.y)))
    return np.array(path)


def gap_to(sides, points):
    low, high = np.reshape(sides, (2, 2))
    return np.linalg.norm(points - np.clip(points, low, high), axis=-1)


def as_mask(sides, value=100, resolution=0.1):
    low, high = np.round(np.reshape(sides, (2, 2)) / resolution).astype(int)
    grid = np.zeros((high[1] + 3, high[0] + 3))
    grid[low[1] : high[1], low[0] : high[0]] = value
    return {"grid": grid, "resolution": resolution}


@pytest.mark.parametrize("walls", [[], [HALL]])
@pytest.mark.parametrize("masked", [False, True])
def test_a_suggestion_goes_round_a_keep_out(walls, masked):
    sides = 4, 0, 6, 3.5
    zone = {"kind": "keep_out", "mask": as_mask(sides)} if masked else keep_out(*sides)
    sim = simulation([robot((1, 1), (9, 1))], [zone], walls=walls)
    assert gap_to(sides, drive(sim)).min() >= 0.25 and sim.goals_reached == 1 and sim.time < 14


@pytest.mark.parametrize("driver", ["command", "filter"])
def test_a_keep_out_is_not_solid_and_no_sensor_sees_it(backend, driver):
    agent = {"x": 1, "y": 1, "driver": driver, "command": [1, 0], "lidar": {"beams": 90}}
    zones = [keep_out(4, 0.5, 6, 3), {"kind": "one_way", "points": box(2, 0, 3, 2), "direction": 3}]
    sims = [simulation([agent], each, backend, walls=[HALL]) for each in (zones, [])]
    for _ in range(7):
        seen = [(s.step(20).events.tolist(), s.scan()[0].tolist(), s.checksum()) for s in sims]
        assert seen[0] == seen[1] and sims[0].clearance() == sims[1].clearance()


@pytest.mark.parametrize(
    ("zones", "start", "longest"),
    [
        ([(2, 0, 9, 3)], (3, 2.5), 1.5),
        ([(2, 0, 9, 3)], (1.9, 1), 0),
        ([(1, 0, 3, 2), (3, 0, 5, 2), (0, 2, 5, 3), (0, 0, 1, 2)], (2, 1), 3.5),
    ],
)
def test_an_agent_in_a_keep_out_takes_a_short_way_out(zones, start, longest):
    sim = simulation([robot(start, (9.5, 1))], [keep_out(*z) for z in zones], walls=[HALL])
    path = drive(sim)[:, 0]
    inside = np.any([gap_to(sides, path) == 0 for sides in zones], axis=0)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1)[inside[1:]].sum() <= longest
    assert sim.goals_reached == 1 and (np.diff(inside.astype(int)) <= 0).all()


@pytest.mark.parametrize("sides", [(2, 0, 8, 1), (2, 0.3, 8, 0.7)])
def test_an_agent_leaves_an_aisle_that_is_kept_out_by_its_nearer_end(sides):
    sim = simulation([robot((3.5, 0.5), (9, 0.5))], [keep_out(*sides)], walls=[HALL, RACK])
    assert drive(sim)[..., 1].max() > 4 and sim.goals_reached == 1 and not sim.collision_count


@pytest.mark.parametrize(
    ("start", "goal", "told"),
    [
        ((1, 1), (5, 1), 'inside zone "yard", or too near it'),
        ((4.5, 1), (4.5, 4), 'inside zone "yard", or too near it'),
        ((1, 1), (9, 1), "shut off by walls or zones"),
    ],
)
def test_a_goal_in_or_behind_a_keep_out_is_unreachable(start, goal, told):
    sim = simulation([robot(start, goal)], [keep_out(4, 0, 6, 5)], walls=[HALL])
    assert gap_to((4, 0, 6, 5), drive(sim, 10)[-1]) > 0.24
    assert [trouble.reason for trouble in sim.troubles()] == [told]


def test_a_crowd_starts_ends_and_dodges_outside_keep_outs():
    corners = [[-3, -3], [3, -2], [0, 0], [2, 3], [-2, 2]]
    zone, crowds = {"kind": "keep_out", "points": corners}, [{"count": 40}]
    sim = simulation([], [zone], walls=[room(6)], crowds=crowds)
    points, ends = drive(sim).reshape(-1, 2), np.array(corners) @ (1, 1j)
    seen = ((points @ (1, 1j))[:, None] - ends) / (edges := np.roll(ends, -1) - ends)
    assert abs((seen - seen.real.clip(0, 1)) * edges).min() >= 0.25
    assert not Path(corners).contains_points(points).any()
    assert sim.goals_reached == 40 and not sim.collision_count


def test_grey_cells_of_a_keep_out_mask_are_passed_only_if_there_is_no_better_way():
    zone = {"kind": "keep_out", "mask": as_mask((2, 0, 8, 1), 90)}
    for more, highest in (([], 4.5), ([[[5, 4], [5, 5]]], 0.5)):
        sim = simulation([robot((1, 0.5), (9, 0.5))], [zone], walls=[HALL, RACK, *more])
        assert drive(sim)[..., 1].max() == pytest.approx(highest, abs=0.2)
        assert sim.goals_reached == 1


@pytest.mark.parametrize(
    ("start", "goal", "goes_round"),
    [((1, 0.5), (9, 0.5), False), ((9, 0.5), (1, 0.5), True), ((6, 0.5), (4.5, 0.5), True)],
)
def test_a_one_way_aisle_is_driven_in_one_direction(start, goal, goes_round):
    zone = {"kind": "one_way", "points": box(2, 0, 8, 1), "direction": 0}
    sim = simulation([robot(start, goal)], [zone], walls=[HALL, RACK])
    path = drive(sim)[:, 0]
    assert (path[:, 1].max() > 4) == goes_round and sim.goals_reached == 1
    assert np.diff(path[:, 0])[gap_to((2, 0, 8, 1), path[1:]) == 0].min(initial=0) >= -1e-3


@pytest.mark.parametrize("seed", range(6))
def test_traffic_hardly_goes_against_a_one_way_zone_on_an_open_floor(seed):
    random = np.random.default_rng(seed)
    angle = random.uniform(-math.pi, math.pi)
    corners = np.array(box(-4, -1.5, 4, 1.5)) @ (1, 1j) * np.exp(1j * angle)
    corners = np.column_stack((corners.real, corners.imag))
    zone = {"kind": "one_way", "points": corners, "direction": angle}
    for start, goal in random.uniform(-5, 5, (5, 2, 2)).tolist():
        sim = simulation([robot(start, goal, theta=angle)], [zone])
        path = drive(sim)[:, 0]
        along = np.diff(path, axis=0) @ (math.cos(angle), math.sin(angle))
        against = -along[Path(corners).contains_points(path[1:]) & (along < 0)].sum()
        assert sim.goals_reached == 1 and against < 0.5, (start, goal)


@pytest.mark.parametrize("body", [{}, {"footprint": BOX, "max_accel": 0.8}, {"model": "bicycle"}])
def test_the_way_round_a_parked_robot_is_no_wrong_way_and_no_keep_out(body):
    rack = {"points": box(2, 1.3, 8, 3.7), "closed": True}
    agents = [robot((1, 0.7), (9, 0.7), **body), {"x": 5, "y": 0.65, "radius": 0.4}]
    north = {"kind": "one_way", "points": box(2, 3.7, 8, 5)}
    for zone, arrives in (
        ({**north, "direction": 0}, True),
        ({**north, "direction": math.pi}, False),
        (keep_out(4, 3.7, 5, 5), False),
    ):
        sim = simulation(agents, [zone], walls=[HALL, rack])
        events = sim.step(700).events
        assert sim.goals_reached == arrives and not sim.collision_count
        assert events.b[events.kind == "stuck"].tolist() == [1] * (not arrives)


def test_a_goal_up_a_one_way_dead_end_is_unreachable():
    zone = {"kind": "one_way", "points": box(4, 0, 6, 5), "direction": math.pi}
    sim = simulation([robot((1, 1), (9, 1)), robot((9, 3), (1, 3))], [zone], walls=[HALL])
    assert drive(sim, 15)[:, 0, 0].max() < 4.5 and sim.goals_reached == 1
    assert [(trouble.id, trouble.cause) for trouble in sim.troubles()] == [(0, "shut_off")]


@pytest.mark.parametrize("limits", [{}, {"max_accel": 0.5}])
@pytest.mark.parametrize(
    "zone",
    [
        {"points": box(6, 0, 8, 2), "max_speed": 0.4},
        {"mask": as_mask((6, 0, 8, 2), 80)},
        {"mask": as_mask((6, 0, 8, 2), 30), "base": 0.1, "multiplier": 0.01, "percentage": False},
    ],
)
def test_a_suggestion_has_slowed_down_when_it_enters_a_slow_zone(zone, limits):
    agent = robot((0, 1), (16, 1), max_speed=2, **limits)
    sim = simulation([agent], [{"kind": "slow", **zone}])
    x = drive(sim)[:, 0, 0]
    speed, inside = np.diff(x) / sim.dt, (x[1:] > 6) & (x[:-1] < 8)
    assert speed[inside] == pytest.approx(0.4, abs=0.03) and speed[inside].max() < 0.4 + 1e-9
    assert speed[x[1:] < 6].max() > 1.6 and speed[x[1:] > 8].max() > 1.6


def test_nav2s_speed_mask_limits_each_place_as_its_grey_says():
    from PIL import Image

    folder = PUBLIC_DATA / "maps" / "depot_speed"
    if not folder.is_dir():
        pytest.skip("the shared maps are not here")
    greys = np.asarray(Image.open(folder / "depot_speed.pgm"))[::-1]
    rows, columns = np.random.default_rng(0).integers(0, greys.shape, (300, 2)).T
    x, y = (columns + 0.5) * 0.05, (rows + 0.5) * 0.05
    zones = [{"kind": "slow", "mask": str(folder / "depot_speed.yaml")}]
    keys = {"radius": 0.001, "max_speed": 2}
    agents = [robot((a, b), (a + 50, b), **keys) for a, b in zip(x.tolist(), y.tolist())]
    sim = simulation(agents, zones, dt=0.001, avoidance={"method": "none"})
    percent = 100 - np.rint(100 * (1 - greys[rows, columns] / 255))
    assert sim.suggest()[:, 0] == pytest.approx(np.where(percent > 0, percent, 100) / 50)
    assert len(set(percent)) > 2


def test_a_crowd_spreads_through_doors_but_starts_in_none():
    door = {"name": "gate", "points": [[0, -2], [0, 2]]}
    keys = {"walls": [room(2)], "doors": [door], "crowds": [{"count": 24}]}
    x = place(Scenario.from_dict(keys)).x
    assert abs(x).min() > 0.25 and 6 < (x > 0).sum() < 18

"""Self-driving agents find their way round walls."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

from test.datasets.maps import map_file, movingai_stem
from test.engine.scenes import points, room
from testbed.passages import box
from unisim_ros import Scenario, Simulation
from unisim_ros.backends import CpuBackend
from unisim_ros.engine.maps import roadmap
from unisim_ros.scenario.parsing.errors import ScenarioWarning

CUP = [[0, 2], [2, 2], [2, -2], [0, -2]]  # open toward -x
BLOCK = {"points": [[2, -2], [6, -2], [6, 2], [2, 2]], "closed": True}


def walker(x, y, goal, **keys):
    return {"x": x, "y": y, "goal": goal, "driver": "suggestion", **keys}


def among(backend, agents, **keys):
    return Simulation(Scenario.from_dict({"dt": 0.1, "agents": agents, **keys}), backend)


def drive(sim, seconds, goals=None):
    """Until all arrive, with no contact. Returns the first agent's path."""
    path, end = [points(sim)[0]], sim.time + seconds
    while sim.goals_reached < (goals or len(sim.agents)):
        assert sim.time < end, f"only {sim.goals_reached} have arrived"
        sim.step(5)
        path.append(points(sim)[0])
    assert sim.collision_count == 0
    return np.array(path)


def two_rooms(doors, turn=1.0):
    """Walls with doors in x = 0, each as its middle and its width; all turned by a unit number."""
    ys = [-5, *(y + side * width / 2 for y, width in doors for side in (-1, 1)), 5]
    lines = [room(5), *([[0, a], [0, b]] for a, b in zip(ys[::2], ys[1::2]))]
    return [[xy(complex(*point) * turn) for point in line] for line in lines]


def xy(point):
    return [point.real, point.imag]


def maze(random, rooms):
    """Blocked cells of a maze with one way between any two rooms, which are the odd cells."""
    grid, trail = np.ones((2 * rooms + 1,) * 2, bool), [(1, 1)]
    grid[1, 1] = False
    while trail:
        r, c = trail[-1]
        near = [(r + 2, c), (r - 2, c), (r, c + 2), (r, c - 2)]
        if new := [at for at in near if min(at) > 0 and max(at) < 2 * rooms and grid[at]]:
            trail.append(at := new[random.integers(len(new))])
            grid[at] = grid[(r + at[0]) // 2, (c + at[1]) // 2] = False
        else:
            trail.pop()
    return grid


def shortest(grid, start, goal):
    """From cell to cell by sides, and by corners where both cells beside are free."""
    costs, free = np.full(grid.shape, np.inf), ~grid
    costs[start] = 0
    moves = [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1)]
    opens = [free & np.roll(free, r, 0) & np.roll(free, c, 1) for r, c in moves]
    while True:
        ways = [np.roll(costs, move, (0, 1)) + np.hypot(*move) for move in moves]
        if (costs == (costs := np.where(opens, ways, np.inf).min(0))).all():
            return costs[goal]


@pytest.mark.parametrize("method", ["orca", "vo", "none"])
def test_it_leaves_a_cup_that_opens_away_from_its_goal(backend, method):
    sim = among(backend, [walker(1, 0, [4, 0])], walls=[CUP], avoidance={"method": method})
    assert drive(sim, 15).real.min() < 0


def test_a_goal_in_plain_sight_is_approached_as_if_there_were_no_walls(backend):
    agents = [walker(-3, -3.1, [9, -2.6])]
    walled, free = among(backend, agents, walls=[BLOCK]), among(backend, agents)
    assert drive(walled, 15).tolist() == drive(free, 15).tolist()


@pytest.mark.parametrize("seed", range(8))
def test_ways_through_mazes_and_clutter_are_nearly_the_shortest(seed):
    random = np.random.default_rng(seed)
    grid = maze(random, 10)
    if seed % 2:
        grid[1:-1, 1:-1] &= random.random((19, 19)) < 0.6
    yaw, side = random.uniform(-3, 3), random.uniform(0.8, 1.5)
    start, goal = (xy(cell * (1 + 1j) * side * np.exp(1j * yaw)) for cell in (1.5, 19.5))
    occupancy = {"grid": grid, "resolution": side, "origin": [0, 0, yaw]}
    best = side * shortest(grid, (1, 1), (19, 19))
    path = drive(among("cpu", [walker(*start, goal)], map=occupancy), 1.5 * best)
    assert abs(np.diff(path)).sum() < 1.15 * best


@pytest.mark.parametrize(
    "limits", [{}, {"max_accel": 1, "max_ang_accel": 3}, {"max_speed": 3, "max_ang_vel": 1}]
)
def test_it_passes_a_door_of_1_3_body_widths_at_any_angle(limits):
    random = np.random.default_rng(4)
    for _ in range(10):
        turn, (door, y, goal_y) = np.exp(1j * random.uniform(0, 7)), random.uniform(-4, 4, 3)
        start, goal = xy(complex(-3, y) * turn), xy(complex(3, goal_y) * turn)
        walls = two_rooms([(door, 0.65)], turn)
        drive(among("cpu", [walker(*start, goal, **limits)], walls=walls), 60)


def test_each_takes_the_nearest_door_that_it_fits(backend):
    walls = two_rooms([(0, 0.6), (3.5, 2)])
    small, large = walker(-2, 1, [2, 1], radius=0.15), walker(-4, -1, [4, -1], radius=0.5)
    assert drive(among(backend, [small, large], walls=walls), 20).imag.max() < 1.1
    assert drive(among(backend, [large, small], walls=walls), 20).imag.max() > 3


@pytest.mark.parametrize("width", [0.9, 1.5])
def test_agents_from_both_sides_share_a_door(width):
    agents = [walker(3 * side, y, [-4 * side, -y]) for side in (1, -1) for y in (-2, 0, 2)]
    drive(among("cpu", agents, walls=two_rooms([(1, width)])), 90)


@pytest.mark.parametrize(
    ("obstacle", "goal", "stop"),
    [
        (BLOCK, [5.7, 0], 6.25),
        ([*BLOCK["points"], [2, -2]], [5, 0], 6.25),  # a room with no door
        (BLOCK, [6, 0], 6.25),
    ],
)
def test_it_comes_to_rest_near_a_goal_that_it_cannot_reach(backend, obstacle, goal, stop):
    sim = among(backend, [walker(0, 0, goal, goal_tolerance=0.2)], walls=[obstacle])
    sim.step(180)
    assert (sim.goals_reached, sim.collision_count) == (0, 0)
    assert abs(points(sim)[0] - stop) < 0.6
    assert sim.suggest().tolist() == [[0, 0]]


def test_a_gap_that_is_too_narrow_is_not_tried(backend):
    sim = among(backend, [walker(-3, 3, [3, -3])], walls=two_rooms([(3, 0.49)]))
    sim.step(120)
    assert abs(points(sim)[0] - (-0.25 - 3j)) < 1.5
    assert sim.collision_count == 0


def test_it_keeps_to_the_map_unless_it_starts_or_ends_outside():
    grid = np.zeros((16, 14), bool)
    grid[:13, 4:10] = True
    agents = [walker(2, 1, [12, 1])]
    assert drive(among("cpu", agents, map={"grid": grid}), 40).imag.min() > 0
    grid[:, 4:10] = True
    sim = among("cpu", agents, map={"grid": grid})
    with pytest.warns(RuntimeWarning, match="cannot reach its goal"):
        kinds = set(sim.step(400).events.kind)
    assert kinds - {"near_miss", "stuck"} == {"goal_unreachable"}
    for agent in (walker(2, -1, [12, 1]), walker(2, 1, [12, -1])):
        drive(among("cpu", [agent], map={"grid": grid}), 40)


@pytest.mark.parametrize("body", [{}, {"footprint": box(0.4, 0.4, 0.25), "max_accel": 1}])
@pytest.mark.parametrize("yaw", [0, 2])
def test_a_crowd_that_dodges_along_an_open_edge_stays_on_the_map(body, yaw):
    def at(x, y):
        return xy(complex(x, y) * np.exp(1j * yaw))

    agents = [
        walker(*at(10 + side * x, y), at(10 - side * x, y), **body)
        for side, x, y in product((1, -1), (4, 5.5, 7), (0.6, 1.8))
    ]
    sim = among("cpu", agents, map={"grid": np.zeros((4, 20), bool), "origin": [0, 0, yaw]})
    assert "left_map" not in sim.step(1200).events.kind
    assert (sim.goals_reached, sim.collision_count) == (12, 0)


def test_it_finds_a_narrow_strip_between_a_rack_and_the_edge():
    grid = np.zeros((30, 60), bool)
    grid[4:, 20:40] = True
    path = drive(among("cpu", [walker(1, 4, [11, 4])], map={"grid": grid, "resolution": 0.2}), 30)
    assert 0.25 < path.imag.min() < 0.55


def test_it_goes_round_from_far_outside_and_on_to_far_outside():
    drive(among("cpu", [walker(-60, 0, [70, 0])], walls=[CUP]), 140)


def test_it_goes_round_a_long_wall_that_ends_far_from_all_the_others():
    pillar = [xy(3 + 0.3 * np.exp(0.2j * k)) for k in range(31)]
    drive(among("cpu", [walker(-1, 0, [1, 0])], walls=[pillar, [[0, -20], [0, 40]]]), 50)


@pytest.mark.parametrize("radius", [1e-9, 1e-3, 50, 1e6])
def test_any_size_gets_a_finite_suggestion(backend, radius):
    agents = [walker(-3 * radius - 3, 0, [1e9, 0], radius=radius)]
    assert among(backend, agents, walls=[CUP]).suggest()[0, 0] > 0


def test_walls_that_leave_no_place_for_a_node(backend):
    pillar = [xy(np.exp(0.2j * k)) for k in range(31)]
    mountain = {"points": room(1e5), "closed": True}
    sim = among(backend, [walker(-2e5, 0, [0, 0])], walls=[pillar, mountain])
    assert sim.suggest().tolist() == [[1, 0]]


def test_new_goals_spawns_and_teleports_get_their_routes(backend):
    sim = among(backend, [{"x": 1, "driver": "suggestion"}], walls=[CUP])
    sim.step()
    sim.set_goal(0, [4, 0])
    drive(sim, 15)
    sim.set_goal(0, [1, 1])
    sim.spawn(walker(1, -1, [4, -1], radius=0.4))
    drive(sim, 20, goals=3)
    sim.set_goal(1, [5, 3])
    sim.teleport(1, 1, -1, 0)
    drive(sim, 20, goals=4)


def test_a_commanded_agent_is_suggested_the_way_round(backend):
    sim = among(backend, [{"x": 1, "goal": [4, 0]}], walls=[CUP])
    for _ in range(130):
        sim.command(sim.suggest())
        sim.step()
    assert (sim.goals_reached, sim.collision_count) == (1, 0)


def test_the_way_depends_on_no_history_and_no_backend(backend):
    occupancy = {"grid": maze(np.random.default_rng(0), 4), "resolution": 1.5}
    crowds = [{"count": 6, "radius": radius} for radius in (0.2, 0.3)]
    sim = among(backend, [], map=occupancy, crowds=crowds)
    sim.delete(sim.spawn(walker(-3, -3, [2, 2], radius=0.1)))
    sim.step(10)
    for id in range(12):
        sim.set_goal(id, [2.25 + 3 * (id % 4), 2.25 + 3 * (id // 4)])
        sim.step()
    snapshot = sim.snapshot()
    bare = type(snapshot)(snapshot.scenario, snapshot.meta, snapshot.arrays)  # as from a file
    fresh = Simulation.from_snapshot(bare, CpuBackend(1, vector_bits=128))
    sim.step(60), fresh.step(60)
    assert sim.checksum() == fresh.checksum()


def test_nothing_is_made_without_both_walls_and_a_goal(monkeypatch):
    monkeypatch.setattr(
        roadmap.RoadmapCache, "roadmap", lambda *_: pytest.fail("a roadmap was made")
    )
    among("cpu", [walker(0, 0, [5, 0])]).step(5)
    among("cpu", [{"driver": "filter"}], walls=[CUP]).step(5)


def test_the_routes_of_any_number_of_goals_fit_a_table_of_nodes_by_nodes():
    sim = among("cpu", [], walls=[room(30), CUP], crowds=[{"count": 3000}])
    sim.step()
    memory = sim._world.memory
    nodes = len(memory.buffer("navigation.nodes"))
    for seed in range(2):
        for id, goal in enumerate(np.random.default_rng(seed).uniform(-35, 35, (3000, 2))):
            sim.set_goal(id, goal)
        sim.step()
        assert len(memory.buffer("navigation.costs")) <= nodes**2 < 4000**2


def test_intricate_walls_get_a_coarser_search_and_a_warning(monkeypatch):
    monkeypatch.setattr(roadmap, "MAX_NODES", 300)
    occupancy = {"grid": maze(np.random.default_rng(0), 12), "resolution": 0.7}
    sim = among("cpu", [walker(-1, 8, [19, 8])], map=occupancy)
    with pytest.warns(ScenarioWarning, match="radius 0.25 m may find no way through passages"):
        drive(sim, 60)


def test_the_carts_of_the_warehouse_sample_arrive():
    sample = Path(__file__).parents[3] / "config/scenarios/warehouse.yaml"
    drive(Simulation(Scenario.load(sample), "cpu"), 120, goals=8)


@pytest.mark.parametrize("name", ["own_shelves", "warehouse-10-20-10-2-1"])
def test_100_agents_of_a_movingai_warehouse_arrive_with_no_contact(name):
    stem = movingai_stem(name)
    crowd = {"layout": "movingai", "file": f"{stem}-random-1.scen", "count": 100, "radius": 0.25}
    occupancy = {"file": f"{stem}.map", "resolution": 2}
    drive(among("cpu", [], dt=0.05, map=occupancy, crowds=[crowd]), 400)


@pytest.mark.parametrize(
    "name", ["own_hall", "own_turned", "depot", "warehouse", "stata_basement", "columbia"]
)
def test_crowds_arrive_on_whole_maps(name):
    drive(among("cpu", [], dt=0.05, map=map_file(name), crowds=[{"count": 30}]), 200)

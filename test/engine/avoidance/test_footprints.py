"""The filter and suggestions use a robot's footprint and heading, not the disc round it."""

import numpy as np
import pytest

from test.engine.maps.test_navigation import among, drive, two_rooms, walker, xy
from test.engine.scenes import of_kind, room
from testbed.passages import box

CART = {"footprint": box(0.5, 0.5, 0.3), "driver": "filter"}
ROBOT = {"footprint": box(0.45, 0.45, 0.3), "max_accel": 0.8}
LIMITS = [{}, {"max_accel": 0.8, "max_ang_accel": 1}]


def block(left, bottom, right, top):
    return {"points": [[left, bottom], [right, bottom], [right, top], [left, top]], "closed": True}


def aisle(width):
    """The only way between two rooms, from x = -3 to 3."""
    return [room(7), block(-3, -7, 3, -width / 2), block(-3, width / 2, 3, 7)]


@pytest.mark.parametrize("limits", LIMITS)
def test_the_filter_stops_square_to_a_wall_ahead(backend, limits):
    wall = [[0.55, -3], [0.55, 3]]
    sim = among(backend, [{**CART, **limits, "command": [0.3, 0]}], walls=[wall])
    sim.step(60)
    assert (sim.collision_count, sim.state.theta[0]) == (0, 0)
    assert 0.04 < sim.state.x[0] < 0.05


@pytest.mark.parametrize("limits", LIMITS)
def test_the_filter_lets_it_turn_until_a_corner_nearly_touches(backend, limits):
    wall = [[0.55, -3], [0.55, 3]]
    sim = among(backend, [{**CART, **limits, "command": [0, 0.5]}], walls=[wall])
    sim.step(60)
    corner = (0.5 - 0.3j) * np.exp(1j * sim.state.theta[0])
    assert sim.collision_count == 0 and 0.545 < corner.real < 0.55


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("speed", [0.3, 1, -1, 2])
@pytest.mark.parametrize(
    ("walls", "others"),
    [
        (two_rooms([(0, 1.0)]), []),
        (aisle(0.62), []),
        ([], [{"y": y, "footprint": box(0.5, 0.5, 0.3)} for y in (0.63, -0.63)]),
        ([], [{**CART, "x": 4, "y": 0.65, "theta": np.pi, "command": [1, 0]}]),
    ],
    ids=["door", "aisle", "between parked robots", "past an oncoming one"],
)
def test_a_safe_command_passes_unchanged(walls, others, speed, limits):
    cart = {**CART, **limits, "x": -3.5 * np.sign(speed), "max_speed": 3, "command": [speed, 0]}
    filtered, plain = (
        among("cpu", [{**cart, "driver": driver}, *others], walls=walls)
        for driver in ("filter", "command")
    )
    while filtered.state.x[0] * np.sign(speed) < 0.8:
        assert len(of_kind(filtered.step(), "intervention")) == 0
        plain.step()
    assert (filtered.state.x[0], filtered.collision_count) == (plain.state.x[0], 0)


def test_a_footprint_that_overlaps_another_can_only_leave_it():
    sim = among("cpu", [{**CART, "x": -2}, {**CART, "x": 0.95}])
    sim.teleport(0, 0, 0, 0)
    sim.command([[1, 1], [0, 0]])
    sim.step(10)
    assert (sim.state.x[0], sim.state.theta[0]) == (0, 0)
    sim.command([[-1, 0], [0, 0]])
    sim.step(10)
    assert sim.state.x[0] == pytest.approx(-1)


@pytest.mark.parametrize("width", [1.2, 0.7])
def test_it_lines_up_and_drives_through_an_aisle(backend, width):
    path = drive(among(backend, [walker(-5, -3, [5, 3], **ROBOT)], walls=aisle(width)), 30)
    assert abs(np.diff(path)).sum() < 16


@pytest.mark.parametrize(("body", "width"), [(ROBOT, 1.0), (ROBOT, 0.7), ({"radius": 0.35}, 0.8)])
def test_it_passes_a_door_with_5_cm_on_each_side_at_any_angle(body, width):
    random = np.random.default_rng(1)
    for _ in range(16):
        turn, (door, y, goal_y, theta) = np.exp(7j * random.random()), random.uniform(-4, 4, 4)
        agent = walker(*xy((-3 + 1j * y) * turn), xy((3 + 1j * goal_y) * turn), theta=theta, **body)
        drive(among("cpu", [agent], walls=two_rooms([(door, width)], turn)), 30)


def test_it_backs_out_of_a_dead_end_in_which_it_cannot_turn():
    walls = [*aisle(0.7), [[3, -1], [3, 1]]]
    drive(among("cpu", [walker(2, 0, [-5, 4], **ROBOT)], walls=walls), 30)


def test_it_takes_the_long_way_where_it_could_not_turn_the_corner():
    elbow = [[[-3, 0.35], [0.35, 0.35], [0.35, -3]], [[-3, -0.35], [-0.35, -0.35], [-0.35, -3]]]
    hall = [[[-3, 0.35], [-3, 4]], [[-3, -0.35], [-3, -3], [-0.35, -3]], [[0.35, -3], [4, -3]]]
    agents = [walker(-5, 0, [0, -5], **ROBOT)]
    walls = [room(7), *elbow, *hall, [[-7, -3], [-3, -3]]]
    assert drive(among("cpu", agents, walls=walls), 60).imag.max() > 4
    disc = [walker(-5, 0, [0, -5], radius=0.25)]
    assert drive(among("cpu", disc, walls=walls), 60).imag.max() < 1


def test_it_pulls_away_from_a_wall_that_it_is_parked_against():
    drive(among("cpu", [walker(0, -4.697, [0, 3], **ROBOT)], walls=[room(5)]), 30)


def test_long_robots_pass_side_by_side_without_swerving():
    long = {"footprint": box(1, 1, 0.2)}
    agents = [walker(-5, 0, [5, 0], **long), walker(5, 0.6, [-5, 0.6], theta=np.pi, **long)]
    assert abs(drive(among("cpu", agents), 12).imag).max() < 0.01


def test_two_pass_in_an_aisle_that_is_too_narrow_for_their_discs():
    agents = [walker(-2.5, 0, [5, 0], **ROBOT), walker(2.5, 0, [-5, 0], theta=np.pi, **ROBOT)]
    path = drive(among("cpu", agents, walls=aisle(1.7)), 20)
    assert np.diff(path.real).min() > -0.05


def test_suggestions_bring_a_commanded_footprint_through_as_the_driver_does():
    agent = walker(-5, -3, [5, 3], **ROBOT)
    driven, fed = (
        among("cpu", [{**agent, "driver": driver}], walls=aisle(0.7))
        for driver in ("suggestion", "command")
    )
    for _ in range(250):
        fed.command(fed.suggest())
        fed.step(), driven.step()
    assert (fed.goals_reached, fed.state.x[0]) == (1, driven.state.x[0])


@pytest.mark.parametrize(("walls", "others"), [(two_rooms([(0, 0.72)]), []), ([], [{"y": 0.67}])])
def test_a_discs_safe_command_passes_unchanged_too(walls, others):
    disc = {"x": -3, "radius": 0.35, "driver": "filter", "command": [1, 0]}
    sim = among("cpu", [disc, *others], walls=walls)
    assert len(of_kind(sim.step(50), "intervention")) == 0
    assert sim.state.x[0] == pytest.approx(2)


def test_one_that_stands_across_an_aisle_centres_itself_and_turns():
    drive(among("cpu", [walker(0, 0.089, [5, 0], theta=1.82, **ROBOT)], walls=aisle(1.2)), 20)


@pytest.mark.parametrize("width", [1.32, 1.36])
def test_it_weaves_between_robots_parked_on_both_sides_of_an_aisle(width):
    parked = [{"x": 2.4 * side, "y": side * (width / 2 - 0.32), **ROBOT} for side in (-1, 1)]
    drive(among("cpu", [walker(-5, 2, [5, 0], **ROBOT), *parked], walls=aisle(width)), 60, goals=1)


@pytest.mark.parametrize("yaw", [0, 0.3, 2])
@pytest.mark.parametrize(
    ("body", "width"), [(ROBOT, 0.865), ({"footprint": box(0.25, 0.25, 0.5)}, 1.1)]
)
def test_it_works_its_way_round_a_corner_that_is_too_tight_for_its_disc(body, width, yaw):
    turn, half = np.exp(1j * yaw), width / 2
    outline = [
        -5 - half * 1j,
        half * (1 - 1j),
        half + 5j,
        -half + 5j,
        half * (1j - 1),
        -5 + half * 1j,
    ]
    agent = walker(*xy(-3.5 * turn), xy(3.5j * turn), theta=yaw, **body)
    drive(among("cpu", [agent], walls=[[xy(at * turn) for at in outline + outline[:1]]]), 60)


@pytest.mark.parametrize("limits", LIMITS)
def test_it_draws_up_alongside_a_wall(limits):
    agent = walker(0, 0, [1, 4.65], goal_tolerance=0.05, **{**ROBOT, **limits})
    drive(among("cpu", [agent], walls=[room(5)]), 40)


@pytest.mark.filterwarnings("error")
def test_a_goal_that_only_its_rear_can_get_near_is_not_called_unreachable():
    agent = walker(0, 0, [1, 4.8], goal_tolerance=0.05, footprint=box(1.1, 0.1, 0.3))
    drive(among("cpu", [agent], walls=[room(5)]), 60)


@pytest.mark.parametrize("body", [{}, ROBOT])
def test_a_slow_turner_does_not_circle_its_goal(body):
    agent = walker(0, 0, [-3, 0], max_ang_vel=0.1, goal_tolerance=0.05, **body)
    drive(among("cpu", [agent]), np.pi / 0.1 + 15)


def test_a_long_car_takes_the_door_that_it_need_not_line_up_for():
    car = walker(-3, -2, [3, -2], model="bicycle", footprint=box(0.9, 0.9, 0.25))
    assert drive(among("cpu", [car], walls=two_rooms([(-2, 1.1), (2, 3)])), 60).imag.max() > 1


def test_late_suggestions_take_it_through_a_tight_aisle_at_a_fair_pace():
    agent = walker(-5, 2, [5, 2], driver="command", command_latency=0.3, **ROBOT)
    sim, on_their_way = among("cpu", [agent], walls=aisle(0.7)), [[[0, 0]]] * 3
    for _ in range(500):
        on_their_way.append(sim.suggest())
        sim.command(on_their_way.pop(0))
        sim.step()
    assert (sim.goals_reached, sim.collision_count) == (1, 0)

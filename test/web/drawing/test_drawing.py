"""The shapes, against the engine and brute force."""

import numpy as np
import pytest
from matplotlib.path import Path
from scipy.spatial.transform import Rotation

from test.web.served import simulation
from unisim_ros.engine.racing.inputs import Obstacle
from unisim_ros.engine.racing.repulsion import reach
from unisim_ros.scenario.formats.occupancy import OccupancyMap
from unisim_ros.web.drawing import boxes, overlays, scenery, selected_agent
from unisim_ros.web.drawing.bodies import Bodies
from unisim_ros.web.drawing.frame import Frame
from unisim_ros.web.drawing.shapes import trapezoids
from unisim_ros.web.drawing.zones import door_shapes
from unisim_ros.web.history import MAX_COLLISIONS, History
from unisim_ros.web.panels import tables

NOBODY = np.empty(0, int)


def covered(outlines, points):
    return np.any([Path(outline).contains_points(points) for outline in outlines], axis=0)


def followed(sim, steps):
    history = History()
    history.follow(sim)
    for _ in range(steps):
        history.sample_trails(sim)
        sim.step()
    return history


def test_a_maps_boxes_cover_its_blocked_cells_and_no_others(monkeypatch):
    cells = np.random.default_rng(0).random((9, 13)) < 0.5
    occupancy = OccupancyMap(100 * cells, 0.5, (3.0, -1.0, 0.7))
    rows, columns = np.indices(cells.shape).reshape(2, -1)
    centres = 3 - 1j + 0.5 * (columns + 0.5 + 1j * (rows + 0.5)) * np.exp(0.7j)
    points = np.column_stack((centres.real, centres.imag))
    assert (covered(boxes.map_boxes(occupancy, cells), points) == cells.ravel()).all()
    monkeypatch.setattr(boxes, "MAX_BOXES", 5)
    coarse = boxes.map_boxes(occupancy, cells)
    assert len(coarse) <= 5 and covered(coarse, points)[cells.ravel()].all()


def test_the_overview_leaves_out_a_maps_unknown_margin():
    grid = np.pad([[0]], 4, constant_values=-1).tolist()
    island = {"grid": grid, "resolution": 20, "origin": [-90, -90, 0]}
    shown = scenery.Scenery(simulation(map=island, agents=[{}]))
    assert [*-shown.low, *shown.high] == pytest.approx([11] * 4, abs=1)


def test_a_concave_wall_is_filled():
    polygon = np.array([(0, 0), (4, 0), (4, 3), (3, 1), (2, 4), (1, 1), (0, 3)], float)
    points = np.random.default_rng(0).uniform(-1, 5, (500, 2))
    assert (covered(trapezoids(polygon), points) == covered([polygon], points)).all()


def test_a_car_and_a_lorry_differ_and_each_fills_its_footprint():
    sim = simulation("highway")
    shapes = Bodies(sim.agents).shapes(Frame(sim), NOBODY)
    sizes = [np.ptp(shapes[k].mesh.vertices * shapes[k].scales[0], axis=0)[:2] for k in "01"]
    assert np.ravel(sizes) == pytest.approx([4.5, 1.8, 12, 2.5], rel=0.06)


def test_a_footprint_is_drawn_where_it_is():
    footprint = [(0.6, 0.2), (-0.3, 0.2), (-0.3, -0.2), (0.6, -0.2)]
    sim = simulation(agents=[{"x": 1, "y": 2, "theta": np.pi / 2, "footprint": footprint}])
    body = Bodies(sim.agents).shapes(Frame(sim), NOBODY)["0"]
    turn = Rotation.from_quat(np.roll(body.wxyzs[0], -1))
    points = turn.apply(body.mesh.vertices * body.scales[0]) + body.positions[0]
    assert [*points.min(axis=0)[:2], *points.max(axis=0)[:2]] == pytest.approx([0.8, 1.7, 1.2, 2.6])


def test_velocity_obstacles_hold_the_velocities_that_touch_within_the_horizon():
    agents = [{"command": [1, 0]}, {"x": 2, "y": -1, "theta": 2, "command": [0.7, 0]}, {"x": -1.5}]
    sim = simulation(agents=[*agents, {"x": 50}])
    sim.step()
    frame = Frame(sim)
    cones, threatens = selected_agent.velocity_obstacles(frame, 0)
    assert threatens.tolist() == [True, False]
    tried = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    times = np.linspace(0, sim.scenario.avoidance.horizon, 400)[:, None, None]
    for other, cone in enumerate(cones, 1):
        closing = tried - frame.velocities(np.array([other]))
        apart = (frame.positions[other] - frame.positions[0])[:2]
        gap = np.linalg.norm(apart - times * closing, axis=2).min(axis=0) - 0.5
        inside = covered([np.concatenate((cone[:, 0], cone[::-1, 1]))], tried)
        clear = (abs(gap) > 0.03) & (np.hypot(*closing.T) < 1.35)
        assert inside[clear].sum() > 50 and (inside == (gap < 0))[clear].all()


def test_lidar_returns_lie_on_the_wall():
    lidar = {"beams": 1000, "fov": 1.0, "x": 0.2, "y": 0.1, "theta": -0.5}
    sim = simulation(walls=[[[3, -9], [3, 9]]], agents=[{"theta": 0.6, "lidar": lidar}])
    returns = selected_agent.shapes_of(Frame(sim), 0, ["Lidar"])["returns"].points[:, 1]
    assert len(returns) > 300 and returns[:, 0] == pytest.approx(3, abs=1e-5)


def test_arrows_show_a_second_of_the_command_and_of_the_suggestion():
    sim = simulation(agents=[{"theta": np.pi / 2, "command": [0.5, 0], "goal": [0, 9]}])
    shapes = overlays.details(
        Frame(sim), Bodies(sim.agents), History(), np.arange(1), ["Velocities"]
    )
    tips = [shapes[name].points[0, 1, :2] for name in ("commanded", "suggested")]
    assert np.ravel(tips) == pytest.approx([0, 0.5, 0, 1], abs=1e-6)


def test_a_car_that_drives_itself_is_shown_no_suggestion_to_stop():
    sim = simulation("highway")
    frame, cars = Frame(sim), np.arange(1, len(sim.agents))
    shapes = overlays.details(frame, Bodies(sim.agents), History(), cars, ["Velocities"])
    assert sim.suggest()[cars].any() and not len(shapes["suggested"].points)
    assert ["suggested" in dict(selected_agent.facts(frame, row)) for row in (0, 1)] == [
        True,
        False,
    ]


def test_plots_hold_the_telemetry_of_the_selected_agent(monkeypatch):
    monkeypatch.setattr("unisim_ros.web.history.SMALL_FLEET", 1)
    sim = simulation(agents=[{"x": 5}, {"command": [0.5, 0]}])
    history = followed(sim, 0)
    for _ in range(20):
        sim.step()
        history.sample_plots(sim, [1])
    times, speed, slip, _, time_to_collision = history.plot(1).T
    assert len(times) == 10 and not len(history.plot(0))
    assert [*speed, *slip] == [0.5] * 10 + [0] * 10
    assert time_to_collision == pytest.approx(9 - times)


def test_a_trail_is_the_way_driven_and_no_jump():
    sim = simulation(agents=[{"theta": -np.pi / 4, "command": [1, 0]}])
    history = followed(sim, 40)

    def length():
        shapes = overlays.details(Frame(sim), Bodies(sim.agents), history, np.arange(1), ["Trails"])
        return np.linalg.norm(np.diff(shapes["trails"].points[..., :2], axis=1), axis=2).sum()

    assert length() == pytest.approx(2)
    sim.teleport(0, 50, 0, 0)
    assert length() == 0


def test_the_latest_collisions_are_kept():
    sim = simulation(
        crowds=[{"count": 40, "layout": "circle", "driver": "command", "command": [1, 0]}]
    )
    history = followed(sim, 0)
    all_of_them = sim.step(1200).collisions
    assert len(all_of_them) > MAX_COLLISIONS
    assert history.collisions.read().tolist() == all_of_them[-MAX_COLLISIONS:].tolist()


def test_a_file_name_that_is_not_utf_8_can_be_sent():
    assert b"bad?name" in tables.status("bad\udcffname", simulation("ring"), None, []).encode()


def test_a_drone_is_drawn_tilted_at_its_height_and_is_no_obstacle_below():
    drone = {"model": "drone", "x": 1, "z": 2, "theta": 1, "command": [1, 0.5]}
    sim = simulation(agents=[{}, drone, {**drone, "x": -1, "z": 0.1}])
    sim.step(6)
    frame, state = Frame(sim), sim.state
    drones = Bodies(sim.agents).shapes(frame, NOBODY)["1"]
    angles = Rotation.from_quat(np.roll(drones.wxyzs[0], -1)).as_euler("ZYX")
    assert abs(state.pitch[1]) > 0.05
    assert angles == pytest.approx([state.theta[1], state.pitch[1], state.roll[1]], abs=1e-5)
    assert drones.positions[0, 2] == pytest.approx(2, abs=0.05)
    assert len(selected_agent.velocity_obstacles(frame, 0)[0]) == 1


def test_cars_drive_on_the_asphalt():
    sim = simulation("highway")
    sim.step(20)
    vertices, faces = scenery.Scenery(sim).shapes["asphalt"].mesh
    triangles, cars = vertices[faces][..., :2], Frame(sim).positions[:, :2]
    near = np.linalg.norm(triangles[:, :1] - cars, axis=2).min(axis=1) < 10
    assert covered(triangles[near], cars).all()


def test_a_body_has_the_radius_that_was_set():
    sim = simulation(agents=[{}])
    before = sim.agents
    sim.set_parameter("radius", 2.0)
    frame = Frame(sim)
    assert sim.agents is not before  # by which the dashboard notices
    assert Bodies(sim.agents).shapes(frame, NOBODY)["0"].scales[0, :2].tolist() == [2, 2]


def test_repulsion_points_away_from_an_obstacle():
    sim = simulation("race")
    for id in sim.agents.ids[1:].tolist():
        sim.delete(id)
    place = sim.state.x[0] + 6, sim.state.y[0] + 2
    sim.apply(Obstacle(*place))
    lines = selected_agent.shapes_of(Frame(sim), 0, ["Repulsion"])["repulsion"].points
    starts, tips = np.linalg.norm(lines[: len(lines) // 3, :, :2] - place, axis=2).T
    assert len(starts) > 20 and (tips > starts).all() and starts.max() < 1 + reach(sim, 0)


def test_a_stuck_agent_is_ringed_and_its_panel_says_why():
    sim = simulation(agents=[{"x": 3, "goal": [9, 0]}, {"name": "cart", "x": 3.6}])
    assert not overlays.troubles(Frame(sim))
    sim.step(sim.scenario.steps_in(25))
    points = overlays.troubles(Frame(sim))["troubles"].points.reshape(-1, 3)
    assert points.mean(axis=0)[:2] == pytest.approx((3, 0), abs=1e-6)
    assert dict(selected_agent.facts(Frame(sim), 0))["state"] == "stuck: cart is in its way"


def test_zones_are_painted_and_a_door_stands_only_while_it_is_closed():
    zones = [
        {"kind": "keep_out", "mask": {"grid": [[0, 100, 50]], "origin": [10, 0, 0]}},
        {"kind": "slow", "points": [[0, 0], [4, 0], [0, 3]], "max_speed": 1},
    ]
    sim = simulation(agents=[], zones=zones, doors=[{"name": "gate", "points": [[5, 0], [5, 1]]}])
    shapes = scenery.Scenery(sim).shapes
    for kind, bounds in (("keep_out", [11, 0, 12, 1]), ("slow", [0, 0, 4, 3])):
        points = shapes[kind].mesh.vertices[:, :2]
        assert [*points.min(axis=0), *points.max(axis=0)] == pytest.approx(bounds)
    assert door_shapes(sim, 1.0)["closed_doors"].mesh.vertices[:, 2].max() > 2
    sim.open_door("gate")
    assert [s.mesh.vertices[:, 2].max() < 0.1 for s in door_shapes(sim, 1.0).values()] == [True]

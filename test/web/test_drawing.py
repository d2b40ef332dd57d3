"""The shapes, against the engine and brute force."""

import numpy as np
import pytest
from matplotlib.path import Path
from scipy.spatial.transform import Rotation

from test.web.served import simulation
from unisim_ros.scenario.occupancy import OccupancyMap
from unisim_ros.web import insight, overlays, scenery, tables
from unisim_ros.web.bodies import Bodies
from unisim_ros.web.frame import Frame
from unisim_ros.web.history import MAX_COLLISIONS, History
from unisim_ros.web.shapes import trapezoids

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
    assert (covered(scenery.map_boxes(occupancy, cells), points) == cells.ravel()).all()
    monkeypatch.setattr(scenery, "MAX_BOXES", 5)
    coarse = scenery.map_boxes(occupancy, cells)
    assert len(coarse) <= 5 and covered(coarse, points)[cells.ravel()].all()


def test_a_concave_wall_is_filled():
    polygon = np.array([(0, 0), (4, 0), (4, 3), (3, 1), (2, 4), (1, 1), (0, 3)], float)
    points = np.random.default_rng(0).uniform(-1, 5, (500, 2))
    assert (covered(trapezoids(polygon), points) == covered([polygon], points)).all()


def test_a_footprint_is_drawn_where_it_is():
    footprint = [(0.6, 0.2), (-0.3, 0.2), (-0.3, -0.2), (0.6, -0.2)]
    sim = simulation(agents=[{"x": 1, "y": 2, "theta": np.pi / 2, "footprint": footprint}])
    body = Bodies(Frame(sim)).shapes(Frame(sim), NOBODY)["0"]
    turn = Rotation.from_quat(np.roll(body.wxyzs[0], -1))
    points = turn.apply(body.mesh.vertices * body.scales[0]) + body.positions[0]
    assert [*points.min(axis=0)[:2], *points.max(axis=0)[:2]] == pytest.approx([0.8, 1.7, 1.2, 2.6])


def test_velocity_obstacles_hold_the_velocities_that_touch_within_the_horizon():
    agents = [{"command": [1, 0]}, {"x": 2, "y": -1, "theta": 2, "command": [0.7, 0]}, {"x": -1.5}]
    sim = simulation(agents=[*agents, {"x": 50}])
    sim.step()
    frame = Frame(sim)
    cones, threatens = insight.velocity_obstacles(frame, 0)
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
    returns = insight.shapes_of(Frame(sim), 0, ["Lidar"])["returns"].points[:, 1]
    assert len(returns) > 300 and returns[:, 0] == pytest.approx(3, abs=1e-5)


def test_arrows_show_a_second_of_the_command_and_of_the_suggestion():
    sim = simulation(agents=[{"theta": np.pi / 2, "command": [0.5, 0], "goal": [0, 9]}])
    shapes = overlays.details(
        Frame(sim), Bodies(Frame(sim)), History(), np.arange(1), ["Velocities"]
    )
    tips = [shapes[name].points[0, 1, :2] for name in ("commanded", "suggested")]
    assert np.ravel(tips) == pytest.approx([0, 0.5, 0, 1], abs=1e-6)


def test_a_trail_is_the_way_driven_and_no_jump():
    sim = simulation(agents=[{"theta": -np.pi / 4, "command": [1, 0]}])
    history = followed(sim, 40)

    def length():
        shapes = overlays.details(Frame(sim), Bodies(Frame(sim)), history, np.arange(1), ["Trails"])
        return np.linalg.norm(np.diff(shapes["trails"].points, axis=1), axis=2).sum()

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


@pytest.mark.parametrize(
    ("keys", "state"),
    [
        ({"command": [0.1, 0]}, "moving"),
        ({"command": [0, 1]}, "turning on the spot"),
        ({}, "stopped: it has no command, or that has timed out"),
        ({"command": [0, 0]}, "stopped: it is commanded to"),
        ({"command": [1, 0]}, "stopped: blocked by wall"),
        (
            {"command": [1, 0], "driver": "filter", "brake_only": True},
            "stopped: its filter holds it back from wall",
        ),
        ({"driver": "suggestion"}, "stopped: it has no goal"),
        ({"driver": "suggestion", "goal": [-1, 0]}, "stopped at its goal"),
    ],
)
def test_it_says_why_an_agent_stands(keys, state):
    sim = simulation(walls=[[[2, -9], [2, 9]]], agents=[keys])
    sim.step(300)
    assert dict(insight.facts(Frame(sim), 0))["state"] == state


def test_a_file_name_that_is_not_utf_8_can_be_sent():
    assert b"bad?name" in tables.status("bad\udcffname", simulation("ring"), None, []).encode()

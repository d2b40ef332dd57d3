"""What the dashboard shows of a fleet at work."""

import numpy as np

from test.engine.scenes import room
from test.engine.tasks.scenes import ENDS, robot, warehouse
from unisim_ros.web.drawing import selected_agent
from unisim_ros.web.drawing import warehouse as drawing
from unisim_ros.web.drawing.frame import Frame
from unisim_ros.web.history import History
from unisim_ros.web.panels import tables


def test_a_queueing_robot_shows_whom_it_waits_for_and_where_time_is_lost():
    sim = warehouse({"stations": ENDS, "load_time": 60}, robot(5, name="ann"), robot(2, 1))
    history = History()
    history.follow(sim)
    sim.step(160)
    frame = Frame(sim)
    first, second = (dict(selected_agent.facts(frame, row)) for row in (0, 1))
    assert (first["state"], first["task"]) == ("stopped: it loads at a", "job 0: pick at a")
    assert (second["state"], second["waits for"]) == ("stopped: it queues for a", "ann")
    line = selected_agent.shapes_of(frame, 1, ())["awaited"].points[0]
    assert line[:, :2].tolist() == frame.positions[::-1, :2].tolist()
    worst = drawing.lost_time(history.lost, 0.25)["level 5"].mesh.vertices[:, :2]
    assert np.abs(worst - frame.positions[1, :2]).max() <= history.lost.side
    assert "tasks done" in tables.status("", sim, None, [])
    sim.reset()
    assert not len(history.lost.cells().seconds)


def test_a_robot_of_the_fleet_shows_its_plan_round_a_wall():
    walls = [room(8), [[0, -8], [0, 5]]]
    sim = warehouse(None, robot(-3, driver="fleet", goal=[3, 0]), walls=walls)
    sim.step(4)
    shapes = selected_agent.shapes_of(Frame(sim), 0, ())
    plan, granted = (shapes[name].points.reshape(-1, 3)[:, :2] for name in ("plan", "granted"))
    assert plan[0].tolist() == granted[0].tolist() == Frame(sim).positions[0, :2].tolist()
    assert np.hypot(*(plan[-1] - (3, 0))) < 0.5
    assert plan[:, 1].max() > 5 > granted[:, 1].max()
    assert dict(selected_agent.facts(Frame(sim), 0))["waits for"] == "nobody"

"""People keep walking between their places."""

import numpy as np

from test.engine.tasks.scenes import run, warehouse

PLACES = [[-4, 0], [4, 0], [0, 4]]


def test_a_person_goes_round_the_places_and_stays_at_each():
    sim = warehouse(None, {"wander": {"places": PLACES, "order": "loop", "wait": 5}})
    visits = run(sim, 70, "goal_reached")
    assert np.column_stack((visits.x, visits.y)).tolist()[:5] == (PLACES * 2)[:5]
    assert 8 + 5 - 0.5 < visits.time[1] - visits.time[0] < 8 + 5 + 2


def test_many_people_share_two_places_and_nobody_stops_for_good():
    sim = warehouse(None, crowds=[{"count": 12, "wander": PLACES[:2]}], dt=0.1)
    sim.step(300)
    xs = []
    for _ in range(45):
        sim.step(10)
        xs.append(sim.state.x)
    assert np.ptp(xs, axis=0).min() > 5
    assert sim.collision_count == 0


def test_people_take_no_tasks_and_need_no_places_or_walls():
    sim = warehouse(True, {"wander": True}, {"x": 2, "driver": "suggestion"}, walls=[])
    events = run(sim, 60, "goal_reached", "task_done")
    assert set(events[events.kind == "task_done"].a) == {1}
    assert len(set(events[events.a == 0].x)) > 3
    assert sim.task_report().robots == 1

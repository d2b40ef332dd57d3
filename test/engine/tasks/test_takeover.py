"""The user's goals come before the dispatcher's."""

import numpy as np
import pytest

from test.engine.tasks.scenes import ENDS, distances, job, robot, run, warehouse


def test_a_goal_takes_a_robot_over_until_it_has_arrived():
    sim = warehouse({"stations": ENDS, "jobs": [job("a", "b")]}, robot(2), robot(-3))
    sim.step(4)
    sim.set_goal(0, (0, 6))
    events = run(sim, 35, "goal_reached", "task_done")
    assert (events[0].a, events[0].x, events[0].y) == (0, 0, 6)
    assert events[events.kind == "task_done"].a.tolist() == [1]
    assert distances(sim, 0, 6)[0] > 1  # it has parked


def test_a_loaded_robot_delivers_after_the_detour():
    sim = warehouse({"stations": ENDS, "jobs": [job("a", "b")]}, robot(5))
    assert len(run(sim, 4, "task_loaded")) == 1
    sim.set_goal(0, (3, 5))
    assert run(sim, 35, "goal_reached", "task_done").x.tolist() == [3, -6, -6]


@pytest.mark.parametrize("answered", [("goal_reached",), ("task_loaded", "task_done")])
def test_a_dispatcher_gets_queues_and_loads_however_soon_it_answers(answered):
    tasks = {"stations": ENDS, "load_time": 4, "jobs": "none"}
    sim = warehouse(tasks, robot(3, 1), robot(3, -1.2), dt=0.1)
    seen = []
    for id in (0, 1):
        sim.set_goal(id, (6, 0))
    while sim.task_report().done < 2 and sim.time < 60:
        for event in sim.step().events:
            seen += [(event.kind, event.time)] * event.kind.startswith("task")
            if event.kind in answered:
                sim.set_goal(event.a, (-event.x, 0))
    kinds, times = zip(*seen)
    assert kinds == ("task_loaded", "task_loaded", "task_done", "task_done")
    assert times[0] > 3 + 4 - 0.5
    assert np.diff(times).min() > 4


def test_a_goal_that_is_repeated_is_one_stop():
    sim = warehouse({"stations": ENDS, "load_time": 2, "jobs": "none"}, robot(3))
    kinds = []
    for _ in range(15):
        sim.set_goal(0, (6, 0))
        kinds += run(sim, 1, "task_loaded", "task_done").kind.tolist()
    assert kinds == ["task_loaded"]


def test_without_stations_each_goal_is_a_task_and_nothing_else_moves_the_robot():
    sim = warehouse({"jobs": "none"}, robot(0, goal=[2, 0]), dt=0.05)
    goals = [(2, 2), (0, 2)]
    for _ in range(500):
        if "goal_reached" in sim.step().events.kind and goals:
            sim.set_goal(0, goals.pop(0))
    assert sim.task_report().done == 3
    assert distances(sim, 0, 2)[0] < 0.25


def test_a_commanded_robot_takes_tasks_by_its_suggestions_and_must_stay_to_load():
    tasks = {"stations": ENDS, "load_time": 3, "jobs": [job("a", "b")]}
    done = {}
    for follows in (True, False):
        sim = warehouse(tasks, {"x": 4, "takes_tasks": True, "command": [0.5, 0]})
        for _ in range(110):
            if follows:
                sim.command(sim.suggest())
            sim.step()
        done[follows] = sim.task_report().stations[0].visits, sim.task_report().done
    assert done == {True: (1, 1), False: (0, 0)}

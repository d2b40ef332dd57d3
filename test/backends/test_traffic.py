"""What a step asks of a GPU. Every download is also a wait, and nothing else waits."""

import numpy as np
import pytest

from test.backends.emulated import EmulatedCupy
from unisim_ros import Scenario, Simulation
from unisim_ros.backends import CudaBackend
from unisim_ros.engine.step import stepper

PLAIN_STEP = [
    "integrate",
    *(
        "clear_tables",
        "set_reference_positions",
        "count_cells",
        "assign_cell_ranges",
        "sort_into_cells",
        "list_pairs",
    ),
    "detect_contacts",
    "commit_step",
]


def started(scenario, **options):
    device = EmulatedCupy()
    sim = Simulation(Scenario.from_dict(scenario), CudaBackend(device), **options)
    sim.step(2)
    device.launches, device.uploads, device.downloads = [], 0, 0
    return sim, device


def in_a_row(**keys):
    return [{"x": 2 * k, "theta": 1.5, **keys} for k in range(50)]


def warmed_up(**keys):
    return started({"agents": in_a_row(**keys)})


@pytest.mark.parametrize("steps", [1, 100])
def test_any_number_of_quiet_steps_takes_one_download_and_no_upload(steps):
    sim, device = warmed_up(command=[1, 0])
    sim.step(steps)
    assert device.launches == PLAIN_STEP * steps
    assert (device.uploads, device.downloads) == (0, 1)


def test_avoidance_and_goals_add_launches_and_no_copy():
    sim, device = warmed_up(driver="suggestion", goal=[50, 1000])
    sim.step(20)
    step = [
        *("check_progress", "plan_paths", "keep_paths"),
        "gather_neighbor_data",
        "choose_velocities",
        *PLAIN_STEP[:-1],
        "reach_goals",
        "watch_progress",
        "commit_step",
    ]
    assert device.launches == step * 20
    assert (device.uploads, device.downloads) == (0, 1)


def test_events_take_one_more_download():
    sim, device = warmed_up()
    sim.teleport(0, 2, 0.8, -np.pi / 2)
    sim.command({0: (1, 0)})
    sim.step()
    device.uploads = device.downloads = 0
    assert len(sim.step(20).collisions) == 1
    assert device.downloads == 2


def test_commands_for_all_take_three_uploads_and_no_launch():
    sim, device = warmed_up()
    sim.command(np.ones((50, 2)))
    assert (device.launches, device.uploads, device.downloads) == ([], 3, 0)


@pytest.mark.parametrize(
    ("response", "rounds"),
    [("pass", []), ("stop", ["revise_paths"] * 4 + ["end_paths"])],
)
def test_walls_add_launches_and_no_copy(response, rounds):
    walls, contacts = [[[-5, -1], [105, -1]]], {"wall_response": response}
    sim, device = started(
        {"agents": in_a_row(command=[1, 0]), "walls": walls, "contacts": contacts}
    )
    sim.step(20)
    step = [
        *PLAIN_STEP[:-2],
        "begin_paths",
        *rounds,
        "detect_contacts",
        "detect_wall_contacts",
        "commit_step",
    ]
    assert device.launches == step * 20
    assert (device.uploads, device.downloads) == (0, 1)


def test_a_large_fleet_waits_once_a_call_and_copies_more_only_to_sort_its_rows(monkeypatch):
    monkeypatch.setattr(stepper, "SORT_EVERY", 8)
    crowd = {"count": stepper.SORTED_FROM, "layout": "grid", "facing": "theta", "goals": "none"}
    sim, device = started({"crowds": [{**crowd, "driver": "command", "command": [1, 0]}]})
    sim.step(6)
    assert device.launches == PLAIN_STEP * 6
    assert (device.uploads, device.downloads) == (0, 1)

    device.launches, device.downloads = [], 0
    sim.step(2)
    moves = device.launches.count("gather_rows")
    assert device.launches == ["gather_rows"] * moves + ["amend_status", *PLAIN_STEP * 2]
    assert 0 < moves <= 30  # one for each buffer whose rows differ
    assert (device.uploads, device.downloads) == (1, 2)  # the order; that and the status

    device.launches, device.uploads, device.downloads = [], 0, 0
    sim.command(np.ones((stepper.SORTED_FROM, 2)))
    assert device.launches == ["scatter_rows"]
    assert (device.uploads, device.downloads) == (
        2,
        0,
    )  # the rows of the agents, once; the commands


@pytest.mark.parametrize("randomize", [{}, {"randomize": {"max_speed": [0.5, 1]}}])
def test_a_batch_asks_no_more_than_one_world(randomize):
    sim, device = started({"agents": in_a_row(command=[0.1, 0], **randomize)}, worlds=16)
    sim.step(20)
    assert device.launches == PLAIN_STEP * 20
    assert (device.uploads, device.downloads) == (0, 1)
    sim.command(np.ones((16, 50, 2)))
    assert (len(device.launches), device.uploads, device.downloads) == (len(PLAIN_STEP) * 20, 3, 1)


def test_a_race_adds_launches_and_no_copy():
    sim, device = started(Scenario.load("race").to_dict())
    sim.step(20)
    step = [
        *("take_commands", "drive_racers", "integrate", "move_vehicles", *PLAIN_STEP[1:-2]),
        *("begin_paths", "follow_lines", "meter_energy", "time_laps", *PLAIN_STEP[-2:]),
    ]
    assert device.launches == step * 20
    assert (device.uploads, device.downloads) == (0, 1)

"""What a step asks of a GPU. Every download is also a wait, and nothing else waits."""

import numpy as np
import pytest

from test.backends.emulated import EmulatedCupy
from unisim_ros import Scenario, Simulation
from unisim_ros.backends import CudaBackend

PLAIN_STEP = [
    "integrate",
    *("clear_tables", "drop_anchors", "count_cells", "allot_slots", "fill_slots", "list_pairs"),
    "meet_agents",
    "commit_step",
]


def warmed_up(**keys):
    device = EmulatedCupy()
    agents = [{"x": 2 * k, "theta": 1.5, **keys} for k in range(50)]
    sim = Simulation(Scenario.from_dict({"agents": agents}), CudaBackend(device))
    sim.step(2)
    device.launches, device.uploads, device.downloads = [], 0, 0
    return sim, device


@pytest.mark.parametrize("steps", [1, 100])
def test_any_number_of_quiet_steps_takes_one_download_and_no_upload(steps):
    sim, device = warmed_up(command=[1, 0])
    sim.step(steps)
    assert device.launches == PLAIN_STEP * steps
    assert (device.uploads, device.downloads) == (0, 1)


def test_avoidance_and_goals_add_three_launches():
    sim, device = warmed_up(driver="suggestion", goal=[50, 1000])
    sim.step(20)
    step = ["show_bodies", "choose_velocities", *PLAIN_STEP[:-1], "reach_goals", "commit_step"]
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

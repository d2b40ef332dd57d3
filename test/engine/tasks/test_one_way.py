"""Stations in one-way aisles: distances obey the traffic, and queues form upstream."""

import numpy as np
import pytest

from test.engine.tasks.scenes import robot, run, station, warehouse
from unisim_ros.engine.tasks.site import Site


def ring(width, *agents, **keys):
    """A block of 20 m by 2 m. The aisle south of it runs east, past the slow station `a`."""

    def box(left, bottom, right, top):
        return [[left, bottom], [right, bottom], [right, top], [left, top]]

    walls = [
        [*box(-16, 0, 13, width + 5), [-16, 0]],
        {"closed": True, "points": box(-10, width, 10, width + 2)},
    ]
    zones = [{"kind": "one_way", "points": box(-10, 0, 10, width), "direction": 0}]
    stations = [station("a", 2, 0.5, role="pick", load_time=8), station("b", -15, 3, role="drop")]
    return warehouse({"stations": stations}, *agents, walls=walls, zones=zones, dt=0.1, **keys)


def test_the_way_to_a_station_that_is_behind_leads_round_the_block():
    field = ring(1, robot(-12, 1)).agents.scene.shared(Site).field(0)
    before, beyond = field.to(np.array([-3.0, 7.0]), np.full(2, 0.5), 100)
    assert before == pytest.approx(5)
    assert beyond == pytest.approx(3 + 2 + 20 + 2 + 12, abs=2.5)


@pytest.mark.parametrize("width", [1, 4])
def test_a_queue_keeps_a_station_in_a_one_way_aisle_at_work(width):
    """No robot queues beyond it, or so far before it that it stands idle while the next comes."""
    sim = ring(width, crowds=[{"count": 12, "driver": "fleet", "max_accel": 1}])
    run(sim, 30)
    between_loads = np.diff(run(sim, 150, "task_loaded").time)
    assert len(between_loads) >= 11
    assert 8 < between_loads.mean() < 8 + 4
    assert sim.collision_count == 0

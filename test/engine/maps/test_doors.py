"""Doors, against the same world with a wall or a gap in their place."""

import numpy as np
import pytest

from test.engine.maps.test_zones import HALL, drive, robot
from test.engine.scenes import BOX
from unisim_ros import Scenario, Simulation, predict_live
from unisim_ros.engine import WALL, InputError

PARTITION = [[[5, 0], [5, 0.5]], [[5, 1.5], [5, 3.5]], [[5, 4.5], [5, 5]]]
SOUTH, NORTH = [[5, 0.5], [5, 1.5]], [[5, 3.5], [5, 4.5]]


def simulation(agents, south=False, north=False, backend="cpu", worlds=None, **keys):
    doors = [
        {"name": "south", "points": SOUTH, "open": south},
        {"name": "north", "points": NORTH, "open": north},
    ]
    written = {"walls": [HALL, *PARTITION], "doors": doors, "agents": agents, **keys}
    return Simulation(Scenario.from_dict(written), backend, worlds=worlds)


@pytest.mark.parametrize("driver", ["command", "filter"])
def test_in_each_world_a_closed_door_is_a_wall_and_an_open_one_is_nothing(backend, driver):
    agents = [{"x": 3, "y": 1, "driver": driver, "command": [1, 0], "lidar": {"beams": 60}}]
    sim = simulation(agents, backend=backend, worlds=2)
    sim.open_door("south", world=1)
    plain = [
        simulation(agents, doors=[], walls=[HALL, *PARTITION, *closed])
        for closed in ([SOUTH, NORTH], [NORTH])
    ]
    for _ in range(4):
        sim.step(20)
        for world, other in enumerate(plain):
            other.step(20)
            assert sim.checksum(world) == other.checksum()
            assert sim.scan()[0][world].tolist() == other.scan()[0].tolist()
            assert sim.clearance()[world] == other.clearance()
    assert sim.state.x[0, 0] < 4.76 and sim.state.x[1, 0] > 6


@pytest.mark.parametrize("goal", [(9, 1), (5.4, 1)])
def test_a_route_takes_the_open_door_and_changes_when_the_doors_do(goal):
    sim = simulation([robot((1, 1), goal)], north=True)
    assert drive(sim)[..., 1].max() > 3.7 and sim.goals_reached == 1 and sim.time < 14
    sim.reset()
    sim.step(40)
    sim.open_door("south")
    sim.close_door("north")
    assert drive(sim)[..., 1].max() < 3 and sim.goals_reached == 1 and not sim.collision_count


def test_with_no_other_way_an_agent_waits_at_the_door_and_says_so():
    trigger = {
        "when": {"event": "stuck"},
        "delay": 2,
        "do": {"action": "open_door", "door": "south"},
    }
    sim = simulation([robot((1, 1), (9, 1))], triggers=[trigger])
    while not len(events := sim.step(10).events):
        assert sim.time < 30
    (stuck,) = events
    assert (stuck.kind, stuck.cause, stuck.b) == ("stuck", "closed_door", WALL)
    assert np.hypot(stuck.x - 5, stuck.y - 1) < 0.8
    assert [trouble.reason for trouble in sim.troubles()] == ["the door south is closed"]
    assert sim.step(200).events.kind.tolist() == ["door_opened", "trigger", "goal_reached"]
    assert not sim.collision_count


@pytest.mark.parametrize(
    "keys", [{}, {"max_accel": 0.5}, {"footprint": np.multiply(BOX, 0.7), "max_accel": 1}]
)
def test_a_door_never_closes_onto_a_robot_or_too_late_for_it_to_stop(keys):
    agents = [{"x": 2, "y": 1, "driver": "filter", "command": [1, 0], **keys}]
    sim, count = simulation(agents, south=True, worlds=100), 0
    for world in range(100):
        sim.close_door("south", world)
        count += (sim.step().events.kind == "door_closed").sum()
    count += (sim.step(60).events.kind == "door_closed").sum()
    assert count == 100 and not sim.collision_count
    assert sim.state.x[0, 0] < 5 < sim.state.x[-1, 0]


def test_a_door_waits_for_a_body_in_it_but_not_for_one_beside_it():
    beside = {"x": 4.7, "y": 1, "theta": np.pi / 2, "footprint": BOX}
    sim = simulation([beside, {"name": "cart", "x": 5.1, "y": 4}], south=True, north=True)
    sim.close_door("south")
    sim.close_door("north")
    sim.step(10)
    assert sim.doors() == {"south": "closed", "north": "closing"}
    copy = Simulation.from_snapshot(sim.snapshot())
    copy.command({"cart": (1, 0)})
    (event,) = copy.step(50).events
    assert (event.kind, event.value, event.x, event.y) == ("door_closed", 1, 5, 4)
    assert 14 <= event.step <= 16
    sim.open_door("north")
    sim.delete("cart")
    assert not len(sim.step().events) and sim.doors()["north"] == "open"


def test_resets_put_doors_back_and_queries_see_them():
    sim = simulation([{"x": 4, "y": 1, "command": [1, 0]}], worlds=2)
    sim.open_door("south")
    sim.reset([1])
    assert [sim.doors(world)["south"] for world in (0, 1)] == ["open", "closed"]
    alone = [sim.snapshot(world) for world in (0, 1)]
    assert [predict_live(each, steps=40).collides for each in alone] == [False, True]
    assert sim.step(40).collisions.world.tolist() == [1]
    sim.reset()
    assert sim.step(40).collisions.world.tolist() == [0, 1]


def test_routes_stay_the_same_when_the_tables_of_many_states_are_forgotten():
    doors = [{"name": f"d{k}", "points": [[5, k * 0.8], [5, k * 0.8 + 0.8]]} for k in range(6)]
    sim = simulation([robot((1, 1), (9, 1))], doors=doors, walls=[HALL])
    for pattern in range(40):
        for k in range(6):
            (sim.open_door if pattern >> k & 1 else sim.close_door)(f"d{k}")
        assert (sim.suggest() == Simulation.from_snapshot(sim.snapshot()).suggest()).all()


def test_bad_requests_are_refused():
    sim = simulation([{"x": 1, "y": 1}])
    with pytest.raises(InputError, match="no door named 'suoth'; did you mean \"south\""):
        sim.open_door("suoth")
    with pytest.raises(InputError, match="in the closed door north"):
        sim.teleport(0, 5.1, 4, 0)
    with pytest.raises(InputError, match="in the closed door south"):
        sim.spawn({"x": 5, "y": 1})
    snapshot = sim.snapshot()
    snapshot.arrays["worlds.doors"] = np.array([[1, 7]])
    with pytest.raises(InputError, match="damaged"):
        sim.restore(snapshot)

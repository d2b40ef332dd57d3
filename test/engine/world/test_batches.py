"""A world of a batch is that world run alone, whatever happens in the others."""

import numpy as np
import pytest

from test.engine.scenes import BOX
from unisim_ros import Scenario, Simulation, predict_live
from unisim_ros.backends import CpuBackend
from unisim_ros.engine import inputs
from unisim_ros.engine.step import stepper

ROOM = {
    "dt": 0.1,
    "seed": 4,
    "contacts": {"response": "slide"},
    "walls": [[[-3, -3], [3, -3], [3, 3], [-3, 3], [-3, -3]], [[0, 1], [0, 2]]],
    "defaults": {"randomize": {"max_speed": [0.5, 1.5], "radius": [0.1, 0.3]}},
    "agents": [
        {"name": "robot", "footprint": BOX, "lidar": {"beams": 16, "noise": 0.05}},
        {"x": 2, "odometry": {"linear_drift": 0.1}, "randomize": {"max_accel": [1, 2]}},
    ],
    "crowds": [{"count": 4}, {"count": 3, "driver": "command"}],
}


def room(backend="cpu", **options):
    return Simulation(Scenario.from_dict(ROOM), backend, **options)


def rows(records, world=None):
    names = [name for name in records.dtype.names if name != "world"]
    return (records if world is None else records[records.world == world])[names].tolist()


def assert_same(batch, place, alone):
    assert batch.checksum(world=place) == alone.checksum()
    for read in ("suggest", "odometry", "proximity"):
        assert getattr(batch, read)()[place].tobytes() == getattr(alone, read)().tobytes()
    assert np.array_equal(batch.scan()[0][place], alone.scan()[0])
    assert np.array_equal(batch.parameter("radius")[place], alone.agents.radius)


def test_each_world_equals_that_world_alone(backend):
    batch = room(backend, worlds=3, first_world=5)
    singles, random = [room(first_world=5 + k) for k in range(3)], np.random.default_rng(0)
    everyone, collisions = [batch, *singles], 0
    for turn in range(8):
        actions = random.uniform(-2, 2, (3, len(batch.agents), 2))
        batch.command(actions)
        result = batch.step(12)
        collisions += len(result.collisions)
        for place, alone in enumerate(singles):
            alone.command(actions[place])
            own = alone.step(12)
            assert rows(result.collisions, place) == rows(own.collisions)
            assert rows(result.events, place) == rows(own.events)
            assert_same(batch, place, alone)
        one = turn % 3
        if turn % 2:
            batch.reset(worlds=[one])
            singles[one].reset(worlds=[0])
        else:
            batch.teleport(1, -2, 2, 1, world=one)
            batch.set_goal(2, (2, -2), world=one)
            singles[one].teleport(1, -2, 2, 1)
            singles[one].set_goal(2, (2, -2))
        for sim in everyone:
            if turn == 2:
                sim.spawn({"y": -2, "randomize": {"max_ang_vel": [1, 2]}})
            if turn == 4:
                sim.delete(7)
    assert collisions == batch.collision_count > 20
    assert len({sim.checksum() for sim in singles}) == 3


@pytest.mark.parametrize("response", ["pass", "slide"])
@pytest.mark.parametrize("count", [2, stepper.SMALL_WORLD, stepper.SMALL_WORLD + 1])
def test_crowded_worlds_have_the_same_contacts_with_and_without_the_index(backend, count, response):
    """Only the batch of small worlds goes without. All agents drive into one heap."""
    crowd = {"count": count, "layout": "circle", "spacing": 0.6, "driver": "command"}
    keys = {"dt": 0.2, "contacts": {"response": response}, "crowds": [crowd]}
    scenario, worlds = Scenario.from_dict(keys), 9
    actions = np.random.default_rng(0).uniform((0.9, -0.05), (1, 0.05), (worlds, count, 2))
    batch = Simulation(scenario, backend, worlds=worlds)
    batch.command(actions)
    result = batch.step(18)
    for world in (0, 7, 8):
        alone = Simulation(scenario, "cpu", first_world=world)
        alone.command(actions[world])
        own = alone.step(18)
        assert len(own.collisions) >= count / 2
        assert rows(result.collisions, world) == rows(own.collisions)
        assert rows(result.events, world) == rows(own.events)
        assert batch.checksum(world=world) == alone.checksum()
        assert batch.proximity()[world].tobytes() == alone.proximity().tobytes()


@pytest.mark.parametrize("mask", [[True, False, True], tuple(np.array([True, False, True]))])
def test_a_mask_of_worlds_may_be_a_plain_list(mask):
    batch = room(worlds=3)
    batch.reset(worlds=mask)
    assert batch.episodes.tolist() == [1, 0, 1]


def test_a_snapshot_of_a_batch_or_of_one_world_goes_on_exactly(backend):
    batch = room(backend, worlds=5)
    batch.command(np.full((9, 2), 0.8))
    batch.step(20)
    batch.reset(worlds=np.arange(5) == 3)
    batch.command(np.full((9, 2), 0.8))
    batch.step(25)
    twin = Simulation.from_snapshot(batch.snapshot(), "cpu")
    alone = Simulation.from_snapshot(batch.snapshot(world=3), "cpu")
    assert len(alone.snapshot().arrays["encounters"]) > 0
    results = [sim.step(30) for sim in (batch, twin, alone)]
    assert (twin.worlds, alone.worlds) == (5, None)
    assert twin.checksum() == batch.checksum()
    assert rows(results[0].events, 3) == rows(results[1].events, 3) == rows(results[2].events)
    assert_same(batch, 3, alone)
    assert batch.episodes.tolist() == [0, 0, 0, 1, 0]
    assert batch.episode_steps.tolist() == [75, 75, 75, 55, 75]


def test_a_reset_draws_anew_for_its_worlds_and_a_whole_reset_returns_to_the_start():
    batch = room(worlds=4)
    start, x, speeds = batch.checksum(), batch.state.x, batch.parameter("max_speed")
    batch.reset(worlds=[2])
    assert (batch.state.x != x).any(axis=1).tolist() == [False, False, True, False]
    assert (batch.parameter("max_speed") != speeds).all(axis=1).tolist() == [0, 0, 1, 0]
    batch.step(5)
    batch.reset()
    assert batch.checksum() == start
    assert np.array_equal(batch.parameter("max_speed"), speeds)


def test_draws_fill_their_range_evenly_and_limit_the_motion():
    agents = [{"command": [9, 0]}, {"y": 5, "max_speed": 3, "command": [9, 0]}]
    written = {"agents": agents, "defaults": {"randomize": {"max_speed": [1, 2]}}}
    batch = Simulation(Scenario.from_dict(written), "cpu", worlds=4000)
    batch.step(20)
    drawn, own = batch.parameter("max_speed").T
    assert abs(np.sort(drawn) - np.linspace(1, 2, 4000)).max() < 1.63 / 4000**0.5  # Kolmogorov
    assert own.tolist() == [3] * 4000
    assert batch.state.x == pytest.approx(batch.parameter("max_speed"))


def test_a_larger_radius_misses_no_contact(backend):
    agents = [{"x": 1.5 * k, "radius": 0.01} for k in range(6)]
    batch = Simulation(Scenario.from_dict({"agents": agents}), backend, worlds=20)
    assert not len(batch.step(3).collisions)
    radii = np.random.default_rng(3).uniform(0.01, 3, (20, 6)) ** 2 / 3
    batch.set_parameter("radius", radii)
    touching = [
        (world, a, b)
        for world, own in enumerate(radii)
        for a in range(6)
        for b in range(a + 1, 6)
        if own[a] + own[b] >= 1.5 * (b - a)
    ]
    assert batch.step().collisions[["world", "a", "b"]].tolist() == touching


def test_values_that_are_set_outlast_an_episode_unless_they_are_drawn():
    batch = room(worlds=3)
    batch.set_parameter("max_ang_vel", [[1], [2]], worlds=[2, 0])
    batch.set_parameter("max_accel", 7)
    batch.reset(worlds=[0, 1, 2])
    assert batch.parameter("max_ang_vel")[:, 4].tolist() == [2, 3, 1]
    assert (batch.parameter("max_accel") == 7).all(axis=0).tolist() == [k != 1 for k in range(9)]


def test_commands_by_name_may_differ_by_world():
    batch = Simulation(Scenario.from_dict({"agents": [{"name": "a"}, {"y": 2}]}), "cpu", worlds=2)
    batch.command({1: (0.25, 0), "a": [(1, 0), (0.5, 0)]})
    batch.step()
    assert batch.state.v.tolist() == [[1, 0.25], [0.5, 0.25]]
    assert batch.state.z.shape == batch.state.roll.shape == (2, 2)


def test_agents_of_different_worlds_never_meet():
    batch = Simulation(Scenario.from_dict({"agents": [{"command": [1, 1]}]}), "cpu", worlds=500)
    assert not len(batch.step(10).collisions)
    assert batch.min_separation == np.inf


@pytest.mark.skipif(not hasattr(np, "from_dlpack"), reason="DLPack needs NumPy 1.22")
def test_dlpack_shares_the_engines_memory_in_id_order(monkeypatch):
    monkeypatch.setattr(stepper, "SORTED_FROM", 5)
    batch, twin = room(CpuBackend(1), worlds=2), room(worlds=2)
    for _ in range(3):
        batch.step(7)
        shared = {name: np.from_dlpack(array) for name, array in batch.device_state().items()}
        for name, array in shared.items():
            assert np.array_equal(array, getattr(batch.state, name), equal_nan=True)
        assert np.shares_memory(shared["x"], batch._world.memory.buffer("now.x"))
    twin.step(21)
    assert batch.checksum() == twin.checksum()


def test_device_state_stays_on_the_device(backend):
    batch = room(backend, worlds=2)
    batch.step(3)
    view = batch.device_state()["y"]
    assert np.array_equal(view if backend.name == "cpu" else view.get(), batch.state.y)


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda s: s.command(np.zeros((2, 9, 2))), r"in each of 3 worlds, got shape \(2, 9, 2\)"),
        (lambda s: s.command(np.zeros((3, 9, 3))), "actions must be a"),
        (lambda s: s.command({0: np.zeros((2, 2))}), r"must have the shape \(2,\) or \(3, 2\)"),
        (lambda s: s.command({0: [(1, 0), (1, 0), (np.nan, 0)]}), "for robot holds NaN"),
        (lambda s: s.reset(worlds=[3]), "there is no world 3; they are 0 to 2"),
        (lambda s: s.reset(worlds=np.ones(2, bool)), "needs 3 entries"),
        (lambda s: s.apply(inputs.Goal(0, 1, 1, world=-1)), "there is no world -1"),
        (lambda s: s.set_parameter("max_sped", 1), 'did you mean "max_speed"'),
        (lambda s: s.set_parameter("max_speed", [1, 2]), r"must broadcast to .* \(3, 9\)"),
        (lambda s: s.set_parameter("max_speed", -1), "max_speed must be at least 0, got -1"),
        (lambda s: s.set_parameter("max_speed", np.nan), "max_speed must be a finite"),
        (lambda s: s.set_parameter("radius", 0.2), "radius of robot follows from its footprint"),
        (lambda s: s.restore(s.snapshot(world=0)), "another number of worlds"),
        (lambda s: predict_live(s.snapshot()), r"sim.snapshot\(world=k\)"),
    ],
)
def test_bad_input_is_refused_by_name_and_changes_nothing(act, cause):
    batch = room(worlds=3)
    before = batch.snapshot().arrays
    with pytest.raises(ValueError, match=cause):
        act(batch)
    for name, array in batch.snapshot().arrays.items():
        assert np.array_equal(array, before[name], equal_nan=True)


def test_too_many_agents_in_all_are_refused_before_any_is_placed():
    with pytest.raises(ValueError, match="got 1,000,000 of 1,000 agents"):
        Simulation(Scenario.from_dict({"crowds": [{"count": 1000}]}), "cpu", worlds=10**6)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"randomize": {"radius": [2, 1]}}, r"randomize.radius is upside down.*write \[1, 2\]"),
        ({"randomize": {"radius": [0, 1]}}, "randomize.radius must be above 0"),
        ({"randomize": {"radius": 1}}, r"randomize.radius must be \[low, high\]"),
        ({"randomize": {"raduis": [1, 2]}}, 'did you mean "radius"'),
        ({"randomize": {"model": [0, 1]}}, "the same in every world"),
        ({"randomize": {"x": [0, 1]}}, "use a crowd"),
        ({"randomize": {"radius": [1, 2]}, "footprint": BOX}, "with a footprint"),
    ],
)
def test_a_bad_range_is_refused_by_name(keys, cause):
    with pytest.raises(ValueError, match=cause):
        Scenario.from_dict({"agents": [keys]})


def test_ranges_read_back_as_they_are_written():
    nested = {"randomize": {"odometry": {"linear_drift": [0, 1]}}}
    dotted = {"randomize": {"odometry.linear_drift": {"low": 0, "high": 1}}}
    assert Scenario.from_dict({"agents": [nested]}) == Scenario.from_dict({"agents": [dotted]})
    scenario = Scenario.from_dict(ROOM)
    assert Scenario.from_dict(scenario.to_dict()) == scenario

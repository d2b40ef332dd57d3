"""What inputs, events and training steps ask of a GPU, and arrays that come and go by DLPack."""

import copy
import pickle

import numpy as np
import pytest

from test.backends.emulated import EmulatedCupy
from unisim_ros import Scenario, Simulation
from unisim_ros.backends import CudaBackend, layout
from unisim_ros.engine import InputError
from unisim_ros.engine.world import scene

CROWD = {"count": 6, "driver": "command", "command": [1, 0.4], "area": [-1.5, -1.5, 1.5, 1.5]}
WALLS = [[[-2.5, -2.5], [2.5, -2.5], [2.5, 2.5], [-2.5, 2.5], [-2.5, -2.5]]]
RESET = ["begin_episodes", "place_agents"]
WORLDS = 8


@pytest.fixture(autouse=True)
def few_placements(monkeypatch):
    monkeypatch.setattr(scene, "PLACEMENTS", WORLDS)


def pair(worlds=WORLDS, crowd=(), **keys):
    """The same simulation on the emulated GPU and on the CPU, some steps in."""
    device = EmulatedCupy()
    scenario = Scenario.from_dict({"crowds": [{**CROWD, **dict(crowd)}], **keys})
    sims = [
        Simulation(scenario, backend, worlds=worlds) for backend in (CudaBackend(device), "cpu")
    ]
    for sim in sims:
        sim.step(15)
    return device, *sims


def traffic(device, work):
    device.launches, device.uploads, device.downloads = [], 0, 0
    work()
    return device.launches, device.uploads, device.downloads


def assert_alike(gpu, cpu):
    ours, theirs = gpu.snapshot(), cpu.snapshot()
    assert ours.meta == theirs.meta
    for name, column in theirs.arrays.items():
        assert ours.arrays[name].tobytes() == column.tobytes(), name


def test_a_launchs_arguments_fit_cudas_limit():
    assert layout.SIM.itemsize + 8 <= 4096
    assert len(layout.enum("EventKind")) <= layout.CONSTANTS["EVENT_KINDS"]


@pytest.mark.parametrize(
    "crowd",
    [{}, {"model": "holonomic"}, {"randomize": {"radius": [0.1, 0.2]}}, {"goals": "random"}],
)
def test_a_reset_takes_two_launches_and_no_download(crowd):
    device, gpu, cpu = pair(crowd=crowd)
    assert traffic(device, lambda: gpu.reset(worlds=[2])) == (RESET, 4, 0)  # with the starts
    assert traffic(device, lambda: gpu.reset(worlds=[2, 3])) == (RESET, 1, 0)
    mask = np.arange(2 * WORLDS) % 3 == 0
    gpu.reset(worlds=device.holding(mask[::2]))
    assert traffic(device, lambda: gpu.reset(worlds=device.holding(mask[::2]))) == (RESET, 0, 0)
    for worlds in ([2], [2, 3], mask[::2], mask[::2]):
        cpu.reset(worlds=worlds)
    assert gpu.step(10).collisions.tobytes() == cpu.step(10).collisions.tobytes()
    assert_alike(gpu, cpu)


def test_a_reset_that_the_host_works_out_takes_no_download_either():
    device, gpu, _ = pair(crowd={"goals": "none", "randomize": {"odometry.linear_drift": [0, 0.1]}})
    launches, uploads, downloads = traffic(device, lambda: gpu.reset(worlds=[2]))
    assert (launches, uploads, downloads) == (["begin_episodes", "scatter_rows"], 3, 0)


def test_a_mask_is_downloaded_where_the_host_keeps_something_of_the_worlds():
    device, gpu, cpu = pair(
        triggers=[{"when": {"time": 0.2}, "do": [{"action": "rain", "intensity": 0.5}]}]
    )
    mask = np.arange(WORLDS) < 3
    for sim, given in ((gpu, device.holding(mask)), (cpu, mask)):
        sim.delay_commands(0, 1.0)
        sim.reset(worlds=given)
        sim.step(2)
    assert_alike(gpu, cpu)


@pytest.mark.parametrize(
    ("crowd", "writes"), [({}, 1), ({"model": "holonomic", "odometry": {"linear_drift": 0.1}}, 3)]
)
def test_a_teleport_takes_a_few_launches_and_no_download(crowd, writes):
    device, gpu, cpu = pair(crowd={"goals": "none", **crowd})
    world = next(k for k in range(WORLDS) if len(cpu.touching(k)))
    id = int(cpu.touching(world)[0, 0])
    found = traffic(device, lambda: gpu.teleport(id, 9, 9, 1, world=world))
    assert found == (["end_encounters", "keep_odometry", *["scatter_rows"] * writes], 1 + writes, 0)
    results = []
    assert traffic(device, lambda: results.append(gpu.step()))[2] == 1  # the status, as ever
    cpu.teleport(id, 9, 9, 1, world=world)
    assert "contact_end" in results[0].events.kind
    assert results[0].events.tobytes() == cpu.step().events.tobytes()


def test_events_are_counted_on_the_device_and_fetched_when_they_are_read():
    device, gpu, cpu = pair()
    results = []
    assert traffic(device, lambda: results.extend(gpu.step(5) for _ in range(4)))[1:] == (0, 4)
    expected = [cpu.step(5) for _ in range(4)]
    assert traffic(device, lambda: gpu.collision_count) == ([], 0, 0)
    assert gpu.collision_count == cpu.collision_count > 0
    named = np.zeros((WORLDS, 6), bool)
    for side in "ab":
        named[expected[0].collisions.world, expected[0].collisions[side]] = True
    assert traffic(device, lambda: gpu.device_events(results[0]))[2] == 0
    assert named.any() and (gpu.device_events(results[0]).get() == named).all()
    assert (cpu.device_events(expected[0]) == named).all()
    assert traffic(device, lambda: (results[0].collisions, results[0].events)) == ([], 0, 1)
    for found, wanted in zip(pickle.loads(pickle.dumps(results)), expected):
        assert found.collisions.tobytes() == wanted.collisions.tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("keys", [{}, {"walls": WALLS}, {"crowd": {"model": "holonomic"}}])
def test_a_loop_on_the_device_copies_nothing(keys, dtype):
    device, gpu, cpu = pair(**{**keys, "crowd": {"goals": "none", **keys.get("crowd", {})}})
    random, results = np.random.default_rng(0), []

    def turn():
        actions = random.uniform(-1, 2, (gpu.action_width, WORLDS, 6)).astype(dtype)
        actions, ended = np.moveaxis(actions, 0, -1), random.random(WORLDS) < 0.1
        gpu.command(device.holding(actions))
        results.append(gpu.step(3, wait=False))
        gpu.reset(worlds=device.holding(ended))
        gpu.device_state()
        cpu.command(actions)
        results.append(cpu.step(3))
        cpu.reset(worlds=ended)

    turn()
    turn()
    assert traffic(device, lambda: [turn() for _ in range(15)])[1:] == (0, 0)
    assert sum(len(result.collisions) for result in results) > 10
    for found, wanted in zip(results[::2], results[1::2]):
        assert found.collisions.tobytes() == wanted.collisions.tobytes()
        assert found.events.tobytes() == wanted.events.tobytes()
    assert_alike(gpu, cpu)


def test_a_goal_that_a_reset_brings_is_still_reported_as_unreachable():
    agents = [{"goal": [4, 0]}, {"x": 1}]
    device, scenario = EmulatedCupy(), Scenario.from_dict({"agents": agents, "walls": WALLS})
    sim = Simulation(scenario, CudaBackend(device), worlds=2)
    for expected in ([0, 1], [1]):
        with pytest.warns(RuntimeWarning, match="cannot reach its goal"):
            assert sim.step().events.world.tolist() == expected
        sim.reset(worlds=device.holding(np.array([False, True])))


def test_a_step_waits_where_it_could_be_given_up():
    device, gpu, cpu = pair(contacts={"response": "slide"})
    assert traffic(device, lambda: gpu.step(5, wait=False))[2] >= 1
    cpu.step(5)
    assert_alike(gpu, cpu)


def test_one_agents_array_a_listener_and_late_commands_get_the_same_commands():
    device, gpu, cpu = pair(crowd={"model": "holonomic"})
    twists, heard = np.random.default_rng(0).uniform(-1, 1, (3, WORLDS, 3)), []
    for sim, hold in ((gpu, device.holding), (cpu, np.asarray)):
        sim.drive({1: hold(twists[0])})
        sim.drive({2: hold(twists[0, 0])})
        sim.step(2)
        sim.delay_commands(3, 0.1)
        sim.drive({3: hold(twists[1])}) if sim is gpu else sim.drive({3: twists[1]})
        sim.input_listeners.append(heard.append)
        sim.drive({4: hold(twists[2])})
        sim.step(5)
    assert_alike(gpu, cpu)
    assert type(heard[0].v) is np.ndarray and (heard[0].v == heard[1].v).all()


def test_nan_from_the_device_stops_the_agent_and_is_warned_of():
    device, gpu, _ = pair(worlds=None)
    actions = np.ones((6, 2))
    actions[2] = np.nan, np.inf
    gpu.command(device.holding(actions))
    with pytest.warns(RuntimeWarning, match="NaN or infinity 2 times"):
        gpu.step()
    assert gpu.state.v.tolist() == [1, 1, 0, 1, 1, 1]


def test_arrays_that_cannot_be_read_are_refused():
    device, gpu, cpu = pair()
    with pytest.raises(InputError, match=r"actions cannot be read: it is on a GPU.*backend="):
        cpu.command(device.holding(np.ones((WORLDS, 6, 2))))
    with pytest.raises(InputError, match="must be float32 or float64, got float16"):
        gpu.command(device.holding(np.ones((WORLDS, 6, 2), np.float16)))
    with pytest.raises(InputError, match=r"each of 6 agents.*got shape \(8, 5, 2\)"):
        gpu.command(device.holding(np.ones((WORLDS, 5, 2))))
    with pytest.raises(InputError, match="a mask of worlds needs 8 entries"):
        gpu.reset(worlds=device.holding(np.ones(3, bool)))
    assert_alike(gpu, cpu)


@pytest.mark.skipif(not hasattr(np, "from_dlpack"), reason="needs NumPy 1.22")
def test_an_array_on_the_host_needs_nothing_but_dlpack():
    class Foreign:
        def __init__(self, values):
            self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__

    class Tensor(Foreign):  # as PyTorch's, which NumPy can read by itself
        def __array__(self, *_, **__):
            return np.ones(1, bool)

    _, _, cpu = pair(worlds=None)
    cpu.reset(worlds=Tensor(np.ones(1)))
    assert cpu.episodes.tolist() == [1]
    cpu.command(Foreign(np.full((6, 2), 0.25)))
    assert (cpu.commands() == 0.25).all()


LEARNER = {"count": 1, "driver": "command", "area": [-1, -1, 1, 1], "goals": "random"}
LIDARS = [{"beams": 5, "range": 2.1}, {"name": "rear", "beams": 3, "roll": 3.1416, "fov": 2}]
MAZE = [[100 * (row % 3 == column % 4 == 0) for column in range(8)] for row in range(8)]
ENVIRONMENTS = {
    "open floor": ({"crowds": [{**LEARNER, "lidar": LIDARS}, CROWD]}, {}),
    "walls": (
        {"crowds": [{**LEARNER, "lidar": LIDARS[0]}, CROWD], "walls": WALLS},
        {"autoreset_mode": "SameStep", "steps_per_action": 2},
    ),
    "drone": (
        {"agents": [{"model": "drone", "z": 1, "goal": [1, 0]}, {"x": 2, "z": 0.5}]},
        {"actions": "twist"},
    ),
    "traffic": ({"crowds": [LEARNER, {"count": 3, "area": [-2, -2, 2, 2]}], "walls": WALLS}, {}),
    "drawn goals": ({"crowds": [{**LEARNER, "goals": "none"}, CROWD]}, {}),
    "drawn goals in traffic on a map": (
        {
            "map": {"grid": MAZE, "resolution": 0.7, "origin": [-2.5, -3, 0.2]},
            "crowds": [{**LEARNER, "goals": "none"}, {"count": 3, "area": [-2, -2, 2, 2]}],
            "walls": WALLS,
        },
        {"autoreset_mode": "SameStep"},
    ),
}


@pytest.mark.parametrize("on_gpu", [True, False])
@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_a_vector_step_on_the_device_equals_the_hosts_and_copies_nothing(name, on_gpu):
    from unisim_ros.learning.environments import AgentVectorEnv

    device, (keys, options) = EmulatedCupy(), ENVIRONMENTS[name]
    backend = CudaBackend(device) if on_gpu else "cpu"
    hold, get = (device.holding, lambda array: array.get()) if on_gpu else (np.asarray,) * 2
    options = {
        "scenario": {"dt": 0.1, **keys},
        "num_envs": WORLDS,
        "max_episode_steps": 9,
        **options,
    }
    ours = AgentVectorEnv(**options, backend=backend, device_arrays=True)
    theirs = AgentVectorEnv(**options, backend="cpu")
    assert get(ours.reset(seed=0)[0]).tobytes() == theirs.reset(seed=0)[0].tobytes()
    theirs.action_space.seed(0)
    ended = 0
    for turn in range(25):
        actions, steps = theirs.action_space.sample(), []
        if turn == 12 and not on_gpu:
            ours = copy.deepcopy(ours)
        copies = traffic(device, lambda: steps.extend(ours.step(hold(actions))))[1:]  # noqa: B023
        if turn > 1:
            assert copies == (0, 0)
        *arrays, info = theirs.step(actions)
        for found, wanted in zip(map(get, steps[:4]), arrays):
            assert found.dtype == wanted.dtype and (found == wanted).all()
        for key in ("distance", "arrived", "collided", "diverged", "_distance"):
            assert (get(steps[4][key]) == info[key]).all()
        for world in np.flatnonzero(info.get("_final_obs", ())):
            assert get(steps[4]["_final_obs"])[world]
            assert (get(steps[4]["final_obs"])[world] == info["final_obs"][world]).all()
            for key in ("distance", "collided"):
                assert get(steps[4]["final_info"][key])[world] == info["final_info"][key][world]
        ended += (arrays[2] | arrays[3]).sum()
    assert ended >= 2 * WORLDS
    assert ours.arena.sim.suggest().tobytes() == theirs.arena.sim.suggest().tobytes()  # by routes


def test_an_action_of_nan_gives_a_reward_of_nan_and_another_task_is_refused():
    from unisim_ros.learning.environments import AgentVectorEnv

    keys = ENVIRONMENTS["open floor"][0]
    envs = AgentVectorEnv(keys, 2, device_arrays=True)
    envs.reset(seed=0)
    seen, reward, *_ = envs.step([[np.nan, 1], [1, 1]])
    assert np.isnan(reward).tolist() == [True, False] and np.isfinite(seen).all()
    with pytest.raises(InputError, match="device_arrays needs the task ReachGoal itself, got Race"):
        AgentVectorEnv("race", 2, device_arrays=True)

"""Plugins are found, called at their rate, recorded, and kept from harming the others."""

import json
import math
import sys
import warnings

import numpy as np
import pytest

from test.recording.runs import simulate
from unisim_ros import Controller, Scenario, ScriptWarning, Simulation
from unisim_ros.cli.main import main
from unisim_ros.engine.inputs import SetDriver
from unisim_ros.recording import Recorder, Replay

FILE = """
import pathlib
pathlib.Path(__file__).with_name("ran").touch()

class Ahead:
    def __init__(self, speed=1.0):
        self.speed = speed

    def act(self, view):
        return [(self.speed, 0)] * len(view)
"""
SEEN = []


class Spy(Controller):
    def __init__(self, **options):
        self.options, self.calls = options, 0

    def act(self, view):
        self.calls += 1
        SEEN.append((self.options, self.calls, view.time.tolist(), view.dt, view.neighbors(3)))
        return np.tile([1.0, 0.0], (len(view), 1))


class Drunk(Controller):
    def act(self, view):
        return np.column_stack([view.uniform(0, view.parameter("max_speed")), view.normal(0, 2)])


class Hover(Controller):
    raw = True

    def act(self, view):
        weight = view.parameter("mass") * view.parameter("gravity")
        return np.repeat(0.3 * weight[:, None], 4, axis=1)


class Faulty(Controller):
    """Drives on until x is 0.5."""

    def __init__(self, fault):
        self.fault = fault

    def act(self, view):
        rows = np.tile([1.0, 0.0], (len(view), 1))
        if not (late := view.x >= 0.5).any():
            return rows
        if self.fault == "raise":
            raise KeyError("gain")
        if self.fault == "exit":
            sys.exit(3)
        rows[late] = math.nan
        return {"nan": rows, "shape": np.zeros(len(view)), "none": None}[self.fault]


def plugin(name, **keys):
    return {"controller": f"{__name__}:{name}", **keys}


def fleet(*plugins, **more):
    agents = [{"name": f"r{k}", "y": 3 * k, "plugin": each} for k, each in enumerate(plugins)]
    return {"dt": 0.125, "agents": agents, **more}


@pytest.fixture
def beside(tmp_path):
    """Writes a scenario with this plugin beside ahead.py."""
    (tmp_path / "ahead.py").write_text(FILE)

    def write(key):
        (tmp_path / "scene.yaml").write_text(f"dt: 0.125\nagents:\n- {{name: r, plugin: {key}}}\n")
        return tmp_path / "scene.yaml"

    return write


def test_a_file_beside_the_scenario_is_found_from_anywhere(beside, tmp_path):
    scenario = Scenario.load(beside('{controller: "ahead.py:Ahead", options: {speed: 0.5}}'))
    assert not (tmp_path / "ran").exists()
    copy = Scenario.from_dict(json.loads(json.dumps(scenario.to_dict())))
    assert copy == scenario
    sim = Simulation(copy, "cpu")
    sim.step(8)
    assert sim.state.x.tolist() == [0.5]


def test_an_entry_point_is_found(tmp_path, monkeypatch):
    (info := tmp_path / "drunk-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: drunk\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[unisim_ros.controllers]\ndrunk = {__name__}:Drunk\n")
    monkeypatch.syspath_prepend(tmp_path)
    named, imported = simulate(fleet("drunk")), simulate(fleet(plugin("Drunk")))
    named.step(5), imported.step(5)
    assert (named.checksum(), named.state.x[0] > 0) == (imported.checksum(), True)
    with pytest.raises(ValueError, match='drank is no entry point .*did you mean "drunk"'):
        simulate(fleet("drank"))


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("absent.py:Ahead", "there is no file .*absent.py"),
        ("ahead.py:Ahaed", 'no "Ahaed" in ahead.py; did you mean "Ahead"'),
        ("ahead.py:pathlib", "must be a class with a method act"),
        ("no_such_module:Ahead", "cannot be imported: ModuleNotFoundError"),
        ('{controller: "ahead.py:Ahead", options: {sped: 1}}', "cannot be made: TypeError.*sped"),
        ("broken.py:Ahead", r"cannot be imported: SyntaxError.*broken.py:2\)"),
    ],
)
def test_one_that_cannot_be_made_is_refused_at_the_start(beside, tmp_path, key, cause):
    (tmp_path / "broken.py").write_text("\nclass Ahead(:\n")
    with pytest.raises(ValueError, match=cause):
        Simulation(Scenario.load(beside(key)), "cpu")


def test_nothing_that_reads_a_recording_runs_its_plugin(beside, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    beside("ahead.py:Ahead").write_text(
        "agents: [{name: r, plugin: 'ahead.py:Ahead'}]\nexpectations: [no_collision]"
    )
    assert main(["run", "scene.yaml", "--steps", "8", "--record", "run", "--backend", "cpu"]) == 0
    (tmp_path / "ran").unlink()
    (tmp_path / "ahead.py").write_text(FILE + "# no earlier import stands in for this one")
    for verb in ("replay", "check", "export", "plot"):
        assert main([verb, "run", "--backend", "cpu"]) == 0
    for react in (False, True):
        replay = Replay("run", start=0.2, live=["r"], react=react)
        replay.sim.command({"r": (0, 0)})
        assert (len(list(replay)), replay.sim.state.x[0]) == (4, pytest.approx(0.2))
    assert not (tmp_path / "ran").exists()


def test_it_is_called_at_its_rate_and_its_answer_is_held():
    SEEN.clear()
    options = {"gain": 0.001, "on": True, "tags": ["a", 2, "1.10"]}
    sim = simulate(fleet(*[plugin("Spy", rate=2, options=options)] * 2), command_timeout=0.125)
    sim.step(10)
    assert sim.state.x.tolist() == [1.25, 1.25]
    sim.command(np.zeros((2, 2)))  # which it answers at once
    sim.step(3)
    sim.reset()
    sim.step()
    calls = [(1, 0), (2, 0.5), (3, 1), (4, 1.25), (5, 1.5), (1, 0)]
    assert [seen[:4] for seen in SEEN] == [(options, n, [t, t], 0.5) for n, t in calls]


def test_neighbours_are_the_nearest_in_the_body_frame():
    crowd = {"count": 9, "facing": "random", "driver": "command", "command": [0.5, 0]}
    sim = simulate({"crowds": [crowd, {"count": 2, "plugin": plugin("Spy")}]}, worlds=2)
    sim.step(2)
    state = sim.state
    sim.step()
    near = SEEN[-1][-1]
    for row, (world, me) in enumerate([(0, 9), (0, 10), (1, 9), (1, 10)]):
        turn = np.exp(1j * state.theta[world])
        at = state.x[world] + 1j * state.y[world]
        order = np.argsort(abs(at - at[me]))[1:4]
        assert near.id[row].tolist() == order.tolist()
        assert near.x[row] + 1j * near.y[row] == pytest.approx((at - at[me])[order] / turn[me])
        velocity = (state.v[world] * turn)[order] / turn[me]
        assert near.vx[row] + 1j * near.vy[row] == pytest.approx(velocity)
    simulate(fleet(plugin("Spy"), plugin("Spy"))).step()
    near = SEEN[-1][-1]
    assert (near.id[0].tolist(), near.distance[0].tolist()) == (
        [1, -2, -2],
        [3, math.inf, math.inf],
    )


def test_draws_follow_the_seed_through_batches_resets_and_snapshots():
    scene = fleet(*[plugin("Drunk", rate=2)] * 2)
    batch = simulate(scene, worlds=3)
    batch.step(6)
    batch.reset(worlds=[1])
    batch.step(3)
    heir = Simulation.from_snapshot(batch.snapshot(), "cpu", 1)
    batch.step(12), heir.step(12)
    assert heir.checksum() == batch.checksum()
    for k in range(3):
        alone = simulate(scene, first_world=k)
        for step in range(21):
            alone.reset(worlds=[0] * ((k, step) == (1, 6)))
            alone.step()
        assert alone.checksum() == batch.checksum(k)
    other = simulate({**scene, "seed": 1})
    other.step(21)
    assert len({*batch.state.x.ravel(), *other.state.x}) == 8


def test_draws_have_the_distributions_asked_for():
    crowd = {"count": 4000, "layout": "grid", "max_ang_vel": 99, "plugin": plugin("Drunk")}
    sim = simulate({"crowds": [crowd]})
    sim.step()
    v, omega = sim.state.v, sim.state.omega
    found = v.mean(), v.std(), omega.mean(), omega.std(), np.corrcoef(v, abs(omega))[0, 1]
    assert found == pytest.approx((0.5, 12**-0.5, 0, 2, 0), abs=0.08)


def test_raw_actions_reach_the_model():
    drone = {"model": "drone", "z": 1, "plugin": plugin("Hover")}
    sim = simulate({"dt": 0.01, "integrator": "rk4", "agents": [drone]})
    sim.step(50)
    assert sim.state.z[0] == pytest.approx(1 + 0.2 * sim.parameter("gravity")[0] * 0.5**2 / 2)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise", r"raised KeyError: 'gain' \(.*test_plugins.py:\d+\)"),
        ("exit", "raised SystemExit: 3"),
        ("nan", "returned NaN or infinity for r0"),
        ("shape", r"returned the shape \(2,\), and not numbers of the shape \(2, 2 to 4\)"),
        ("none", "returned a NoneType"),
    ],
)
def test_a_failure_is_named_and_stops_only_its_own_agents(tmp_path, fault, cause):
    faulty = plugin("Faulty", options={"fault": fault})
    sim = simulate(fleet(faulty, plugin("Spy"), faulty))
    named = f"at 0.5 s, plugin {__name__}:Faulty {cause}.*; stopping r0, r2"
    with Recorder(sim, tmp_path / "run"), pytest.warns(ScriptWarning, match=named) as told:
        events = sim.step(16).events
    assert sim.state.x.tolist() == [0.5, 2, 0.5]
    assert events[["kind", "a", "time"]].tolist() == [("plugin_failed", a, 0.5) for a in (0, 2)]
    assert [str(warning.message) for warning in told] == sim.script_failures
    replay = Replay(tmp_path / "run", backend="cpu")
    assert (sum(len(result.events) for result in replay), replay.identical) == (2, True)
    assert not len(Simulation.from_snapshot(sim.snapshot(), "cpu").step(4).events)
    sim.reset()
    sim.step(2)
    assert sim.state.x[0] == 0.25


def test_a_car_brakes_and_a_drone_hovers_once_their_plugin_has_failed():
    faulty = plugin("Faulty", options={"fault": "raise"})
    agents = [{"model": "bicycle", "max_accel": 1}, {"model": "drone", "y": 5, "z": 2}]
    sim = simulate({"defaults": {"plugin": faulty}, "agents": agents})
    with pytest.warns(ScriptWarning):
        sim.step(100)
    assert [*sim.state.v, sim.state.z[1]] == pytest.approx([0, 0, 2], abs=0.05)


def test_nan_in_one_world_spares_the_others():
    sim = simulate(fleet(plugin("Faulty", options={"fault": "nan"})), worlds=3)
    sim.teleport("r0", 1, 0, 0, world=1)
    with pytest.warns(ScriptWarning, match="stopping r0 in world 1$"):
        assert sim.step(3).events.world.tolist() == [1]
    assert sim.state.x.ravel().tolist() == [0.375, 1, 0.375]


def test_a_failure_is_whole_even_where_warnings_are_errors():
    sim = simulate(fleet(plugin("Faulty", options={"fault": "raise"}), plugin("Spy")))
    with warnings.catch_warnings(), pytest.raises(ScriptWarning):
        warnings.simplefilter("error")
        sim.step(9)
    sim.step(4)
    assert sim.state.x.tolist() == [0.5, 1]


def test_it_follows_spawns_and_drivers_but_takes_no_new_code():
    sim = simulate(fleet(plugin("Spy", rate=1)))
    sim.step(2)
    sim.spawn({"y": 5, "plugin": plugin("Spy", rate=1)})
    sim.apply(SetDriver(0, "suggestion"))
    sim.set_goal(0, (0.25, 0))
    sim.step(8)
    assert sim.state.x.tolist() == [0.25, 1]
    with pytest.raises(ValueError, match="plugin must be one that the scenario has"):
        sim.spawn({"y": 9, "plugin": plugin("Drunk")})

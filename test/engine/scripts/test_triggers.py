"""Triggers fire at the step that a closed form gives, however the run is cut up or resumed."""

import dataclasses
import math

import numpy as np
import pytest

from test.recording.runs import simulate
from unisim_ros import Scenario, ScriptWarning, Simulation
from unisim_ros.engine.inputs import Goal, Reset
from unisim_ros.engine.scripts.inputs import Cue, Fire, PluginFailure, Steer
from unisim_ros.engine.step.stepper import Stepper
from unisim_ros.recording import Recorder, Replay, entry_writer, load_snapshot, save_snapshot

# With steps of 1/8 s every position is exact. `east` is at x = t, and `west` at 10 - t.
PAIR = {
    "dt": 0.125,
    "agents": [
        {"name": "east", "command": [1, 0]},
        {"name": "west", "x": 10, "command": [-1, 0]},
    ],
}
# `east` turns back at x = 0 and x = 2, so it enters the middle at 0.75 s and each 2 s after.
SHUTTLE = [
    {
        "when": {"agent": "east", "area": [2, -1, 3, 1]},
        "do": {"action": "command", "speed": -1},
        "times": 99,
    },
    {
        "when": {"agent": "east", "area": [-1, -1, 0, 1]},
        "do": {"action": "command", "speed": 1},
        "times": 99,
    },
]
BUSY = [
    {"name": "go", "when": {"time": 0.3}, "do": {"action": "goal", "agent": "east", "at": [2, 0]}},
    {
        "name": "arrived",
        "when": {"event": "goal_reached"},
        "delay": 0.5,
        "do": {"action": "command", "speed": 0.75},
    },
    {"when": {"within": 3, "of": "west"}, "delay": 0.25, "times": 3},
    {"when": {"after": "arrived"}, "every": 1.5},
    {"name": "met", "when": {"event": "collision", "agent": "west"}},
    {
        "when": {"after": "met"},
        "delay": 2,
        "do": {"action": "teleport", "agent": "west", "at": [12, 0]},
    },
    {"when": {"event": "trigger", "count": 4, "time": 1}, "times": 5},
]
SPAWNING = [
    {
        "when": {"time": 1},
        "every": 2,
        "do": {"action": "spawn", "agent": {"y": 5, "command": [1, 0]}},
    },
    {"when": {"area": [1.5, 4, 9, 6]}, "times": 99, "do": {"action": "delete"}},
]


def scripted(triggers, **options):
    return simulate({**PAIR, "triggers": triggers}, **options)


def firings(result, world=None):
    events = result.events[result.events.kind == "trigger"]
    events = events if world is None else events[events.world == world]
    return [(int(event.value), event.time, event.a) for event in events]


def times_of(trigger, steps=80, before=()):
    found = firings(scripted([*before, trigger]).step(steps))
    return [(time, who) for number, time, who in found if number == len(before)]


@pytest.mark.parametrize(
    ("trigger", "expected"),
    [
        ({"when": {"time": 0}}, [(0, -2)]),
        ({"when": {"time": 1.01}}, [(1.125, -2)]),
        ({"when": {"time": 1}, "delay": 0.5}, [(1.5, -2)]),
        ({"when": {"time": 1}, "every": 4}, [(1, -2), (5, -2), (9, -2)]),
        ({"when": {"time": 1}, "every": 4, "times": 2, "delay": 1}, [(2, -2), (6, -2)]),
        ({"when": {"area": [7, -1, 8, 1]}}, [(2, 1)]),
        ({"when": {"area": [7, -1, 8, 1]}, "times": 9}, [(2, 1), (7, 0)]),
        ({"when": {"area": [7, -1, 8, 1], "agent": "east"}}, [(7, 0)]),
        ({"when": {"area": [7, -1, 8, 1], "time": 2.5}}, [(2.5, 1)]),
        ({"when": {"area": [7, 1, 8, 2]}}, []),
        ({"when": {"within": 4, "of": "east"}}, [(3, 1)]),
        ({"when": {"within": 5, "of": [7, 3], "agent": "east"}}, [(3, 0)]),
        ({"when": {"beyond": 4, "of": "east", "time": 5}}, [(7.125, 1)]),
        ({"when": {"event": "collision"}}, [(4.75, 0)]),
        ({"when": {"event": "collision", "agent": "west"}, "delay": 1}, [(5.75, 1)]),
        ({"when": {"event": "collision", "time": 4.75}}, [(4.75, 0)]),
        ({"when": {"event": "collision", "time": 4.8}}, []),
        ({"when": {"event": "collision", "area": [5.1, -1, 9, 1]}}, [(4.75, 1)]),
        ({"when": {"event": "collision", "count": 2}}, []),
    ],
)
def test_it_fires_when_its_condition_is_met(trigger, expected):
    assert times_of(trigger) == expected


def test_a_trigger_follows_another_at_once_or_after_a_delay():
    beat = [{"name": "beat", "when": {"time": 1}, "every": 3}]
    assert times_of({"when": {"after": "beat"}}, before=beat) == [(1, -2)]
    echo = {"when": {"after": "beat"}, "delay": 0.5, "times": 9}
    assert [time for time, _ in times_of(echo, before=beat)] == [1.5, 4.5, 7.5]
    third = {"when": {"event": "trigger", "count": 3}}
    assert times_of(third, before=beat) == [(7.125, -2)]


def test_a_place_fires_once_for_each_visit():
    middle = {"when": {"agent": "east", "area": [0.75, -1, 1.25, 1]}, "times": 4}
    assert [time for time, _ in times_of(middle, before=SHUTTLE)] == [0.75, 2.75, 4.75, 6.75]


def test_a_place_takes_several_agents_in_turn():
    sim = scripted(
        [{"when": {"area": [5, -1, 6, 1], "time": 5}, "times": 9, "do": {"action": "delete"}}]
    )
    sim.teleport("west", 10.25, 0, 0)
    assert firings(sim.step(48)) == [(0, 5, 0), (0, 5.125, 1)]


def test_actions_change_the_world():
    sim = scripted(
        [
            {
                "when": {"agent": "west", "within": 6, "of": "east"},
                "do": {"action": "command", "speed": 0},
            },
            {"when": {"time": 3}, "do": {"action": "teleport", "agent": "east", "at": [0, 2]}},
            *SPAWNING,
        ]
    )
    sim.step(32)
    assert sim.state.id.tolist() == [0, 1, 3]
    assert (sim.state.x.tolist(), sim.state.y.tolist()) == ([1, 8, 1], [2, 0, 5])


def test_one_long_call_is_many_short_ones():
    whole, cut = scripted(BUSY + SPAWNING), scripted(BUSY + SPAWNING)
    events = whole.step(100).events
    assert events.tolist() == [row for _ in range(100) for row in cut.step().events.tolist()]
    assert (whole.checksum(), whole.inputs_applied) == (cut.checksum(), cut.inputs_applied)
    assert set(events.value[events.kind == "trigger"]) == set(range(len(BUSY + SPAWNING)))


def test_time_triggers_leave_the_engine_long_runs(monkeypatch):
    runs, advance = [], Stepper.advance
    monkeypatch.setattr(
        Stepper, "advance", lambda s, steps, _: runs.append(steps) or advance(s, steps)
    )
    first = {"name": "first", "when": {"time": 1}}
    scripted([first, {"when": {"after": "first"}, "delay": 2}]).step(30)
    assert runs == [8, 16, 6]


def test_a_snapshot_of_any_step_goes_on_alike(tmp_path):
    sim = scripted(BUSY + SPAWNING)
    taken = [(sim.snapshot(), sim.step().events.tolist()) for _ in range(90)]
    save_snapshot(taken[20][0], tmp_path / "delayed.npz")
    taken[20] = load_snapshot(tmp_path / "delayed.npz"), taken[20][1]
    for start in range(0, 90, 10):
        again = Simulation.from_snapshot(taken[start][0], "cpu", 1)
        assert again.step(90 - start).events.tolist() == [e for _, s in taken[start:] for e in s]
        assert again.checksum() == sim.checksum()


def test_a_reset_arms_them_again_but_a_new_clock_does_not():
    sim = scripted(BUSY)
    first = firings(sim.step(30))
    sim.reset()
    assert firings(sim.step(30)) == first
    sim.apply(Reset(state=False))
    assert 0 not in [number for number, _, _ in firings(sim.step(30))]


def test_each_world_of_a_batch_has_its_own():
    east = {**PAIR["agents"][0], "randomize": {"max_speed": [0.4, 1.0]}}
    scene = {**PAIR, "agents": [east, PAIR["agents"][1]], "triggers": BUSY}
    batch = simulate(scene, worlds=3)
    early = batch.step(21)
    batch.reset(worlds=[1])
    late, seen = batch.step(90), set()
    for k in range(3):
        alone = simulate(scene, first_world=k)
        assert firings(alone.step(21)) == firings(early, k)
        alone.reset(worlds=[0] * (k == 1))
        assert firings(alone.step(90)) == firings(late, k)
        assert alone.checksum() == batch.checksum(k)
        seen.add(tuple(firings(late, k)))
    assert len(seen) == 3


@pytest.mark.parametrize(
    "action",
    [
        SPAWNING[0]["do"],
        {"action": "delete", "agent": "east"},
        {"action": "obstacle", "at": [0, 5]},
    ],
)
def test_a_batch_refuses_to_change_its_agents(action):
    with pytest.raises(ValueError, match=f'trigger "late" has the action {action["action"]}'):
        scripted([{"name": "late", "when": {"time": 99}, "do": action}], worlds=2)


def test_a_replay_has_their_inputs_and_does_not_run_them(tmp_path, monkeypatch):
    monkeypatch.setattr(entry_writer, "SNAPSHOT_ENTRIES", 16)
    sim = scripted(BUSY + SPAWNING)
    sim.add_trigger(lambda sim: sim.state.x[0] > 1, lambda sim, _: sim.set_goal("west", (7, 0)))
    with Recorder(sim, tmp_path / "run"):
        events = sim.step(100).events.tolist()
    replay = Replay(tmp_path / "run", backend="cpu")
    assert [row for result in replay for row in result.events.tolist()] == events
    assert (replay.identical, replay.sim.inputs_applied) == (True, sim.inputs_applied)
    late = Replay(tmp_path / "run", start=2.5, backend="cpu")
    heir = Simulation.from_snapshot(late.sim.snapshot(), "cpu")
    heir.step(80)
    assert heir.checksum() == sim.checksum()


def test_python_adds_them_with_keys_or_with_functions():
    sim, calls = simulate(PAIR, worlds=2), []
    sim.teleport("east", 1, 0, 0, world=1)
    sim.add_trigger(
        lambda sim: sim.state.x[:, 0] >= 2,
        lambda sim, world: calls.append((sim.time, world)) or sim.apply(Goal(0, 9, 9, world)),
        name="past",
    )
    stop = {"action": "command", "agent": "east", "speed": 0}
    assert sim.add_trigger({"after": "past"}, stop, delay=1) == 1
    sim.step(40)
    assert (calls, sim.state.x[:, 0].tolist()) == ([(1, 1), (2, 0)], [3, 3])
    with pytest.raises(ValueError, match='when.agent names "eats".*did you mean "east"'):
        sim.add_trigger({"agent": "eats", "event": "lap"})
    sim.add_trigger(lambda sim: sim.state.x > 0)
    with pytest.raises(ValueError, match=r"triggers\[2\] must give True or False"):
        sim.step()


def test_a_refused_action_is_named_and_the_rest_are_done():
    do = [{"action": "delete", "agent": "west"}] * 2 + [{"action": "delete", "agent": "east"}]
    sim = scripted(
        [{"name": "clear", "when": {"time": 1}, "do": do}, {"when": {"within": 1, "of": [99, 0]}}]
    )
    with pytest.warns(
        ScriptWarning, match="at 1 s, delete of trigger \"clear\" is refused: .*'west'"
    ):
        sim.step(12)
    assert (len(sim.agents), len(sim.script_failures)) == (0, 1)


@pytest.mark.parametrize(
    "change",
    [
        Fire(10**9, [0]),
        Fire(0, [1]),
        Cue(0, [0], [0, 1], 0, None),
        Cue(0, [0], [0], -1, None),
        Steer([0], [0], [[math.nan, 0]]),
        Steer([0, 0], [0, 0], np.zeros((2, 2))),
        Steer([5], [0], np.zeros((1, 2))),
        Steer([0], [0], np.zeros((1, 2)), period=0),
        PluginFailure(10**12, [0], [0], ""),
    ],
)
def test_a_damaged_input_is_refused(change):
    sim = simulate(PAIR)
    with pytest.raises(ValueError):
        sim.apply(change)
    assert not len(sim.step().events)


def test_damaged_notes_are_named():
    snapshot = Simulation(Scenario.from_dict({**PAIR, "triggers": BUSY}), "cpu").snapshot()
    arrays = {**snapshot.arrays, "worlds.triggers.due": np.zeros(1)}
    with pytest.raises(ValueError, match="damaged: worlds.triggers.due"):
        Simulation.from_snapshot(dataclasses.replace(snapshot, arrays=arrays), "cpu").step()

"""Where agents' topics are: the key `namespace`."""

import dataclasses
import random

import pytest

from unisim_ros import Scenario, ScenarioError, Simulation
from unisim_ros.engine import InputError
from unisim_ros.engine.inputs import Delete, Reset, Restore, Spawn
from unisim_ros.recording import Recorder, Replay, load_snapshot, save_snapshot


def simulation(**keys):
    return Simulation(Scenario.from_dict(keys), backend="cpu")


def spawn(sim, **keys):
    return sim.apply(Spawn(sim.scenario.parse_agent({"y": 5 + sim.agents.next_id, **keys})))


def namespaces(sim):
    given = [sim.agents.spec(id).namespace for id in sim.agents.ids]
    return [name if own is None else own for name, own in zip(sim.agents.names, given)]


def test_a_namespace_is_the_name_unless_it_is_given():
    given = [None, None, "", "/site/r7/", "a/b"]
    agents = [{"x": x, "namespace": namespace} for x, namespace in enumerate(given)]
    agents[0]["name"] = "first"
    sim = simulation(agents=agents, crowds=[{"name": "r", "count": 1, "topics": True}])
    assert namespaces(sim) == ["first", "agent_1", "", "/site/r7", "a/b", "r_0"]
    assert [sim.agents.find_in(each) for each in namespaces(sim)] == list(range(6))
    assert sim.agents.find_in("agent_2") is None


@pytest.mark.parametrize(
    "namespace", ["a b", "a//b", "//", "7up", "~/a", "{node}", "/unisim", "a" * 201, 7, ["a"]]
)
def test_a_wrong_namespace_is_refused(namespace):
    with pytest.raises(ScenarioError, match=r"agents\[0\].namespace "):
        Scenario.from_dict({"agents": [{"namespace": namespace}]})


def test_a_crowd_with_topics_has_no_namespace():
    keys = {"defaults": {"namespace": ""}, "agents": [{}], "crowds": [{"count": 2}]}
    assert simulation(**keys).agents.find_in("") == 0
    with pytest.raises(ScenarioError, match=r"crowds\[0\].namespace would be shared"):
        Scenario.from_dict({**keys, "crowds": [{"count": 2, "topics": True}]})


def test_a_scenario_is_refused_just_when_two_agents_share_a_namespace():
    draw, refused = random.Random(0), 0
    choices = [None, None, "", "/", "a", "/a", "b", "r_1", "r_2", *(f"agent_{n}" for n in range(8))]
    for _ in range(300):
        agents = [
            {"name": name, "namespace": draw.choice(choices), "topics": draw.random() < 0.8}
            for name in ("a", None, "c")
        ]
        crowds = [{"name": n, "count": 2, "topics": draw.random() < 0.5} for n in ("r", None)]
        used = [
            name if agent["namespace"] is None else agent["namespace"].lstrip("/")
            for name, agent in zip(("a", "agent_1", "c"), agents)
            if agent["topics"]
        ]
        used += ["r_0", "r_1"] * crowds[0]["topics"] + ["agent_5", "agent_6"] * crowds[1]["topics"]
        if len(set(used)) == len(used):
            Scenario.from_dict({"agents": agents, "crowds": crowds})
        else:
            refused += 1
            with pytest.raises(ScenarioError, match="already holds the topics of"):
                Scenario.from_dict({"agents": agents, "crowds": crowds})
    assert 50 < refused < 250


def test_a_spawn_into_a_taken_namespace_is_refused():
    sim = simulation(agents=[{"name": "a"}, {"name": "b", "namespace": "dock", "x": 1}])
    spawn(sim, name="c", namespace="")
    for keys, owner in (
        ({"namespace": "/a"}, "a"),
        ({"name": "dock"}, "b"),
        ({"namespace": ""}, "c"),
    ):
        with pytest.raises(InputError, match=f"has the topics of {owner}$"):
            spawn(sim, **keys)
    spawn(sim, namespace="b")
    spawn(sim, name="dock", topics=False)
    assert len(sim.agents) == 5


def test_a_reset_brings_nobody_back_into_a_taken_namespace():
    sim = simulation(agents=[{"name": "old", "namespace": ""}])
    sim.apply(Delete(0))
    spawn(sim, name="new", namespace="")
    sim.apply(Reset(spawned=False))
    assert sim.agents.names == ["new"]
    sim.apply(Reset())
    assert sim.agents.names == ["old"]


def test_snapshots_and_recordings_keep_a_namespace(tmp_path):
    sim = simulation(agents=[{"namespace": ""}])
    with Recorder(sim, tmp_path / "run"):
        spawn(sim, name="rover", namespace="/site/r7")
        sim.step()
    save_snapshot(sim.snapshot(), tmp_path / "moment.npz")
    replay = Replay(tmp_path / "run", backend="cpu")
    list(replay)
    restored = Simulation.from_snapshot(load_snapshot(tmp_path / "moment.npz"), backend="cpu")
    assert namespaces(replay.sim) == namespaces(restored) == ["", "/site/r7"]


def test_a_snapshot_with_two_agents_in_one_namespace_is_refused():
    sim = simulation(agents=[{"name": "a"}])
    spawn(sim, name="b")
    snapshot = sim.snapshot()
    spawned = [[id, {**spec, "namespace": "a"}] for id, spec in snapshot.meta["spawned"]]
    changed = dataclasses.replace(snapshot, meta={**snapshot.meta, "spawned": spawned})
    with pytest.raises(InputError, match="two agents in one namespace"):
        sim.apply(Restore(changed))

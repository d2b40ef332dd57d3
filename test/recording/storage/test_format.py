"""The stored formats, as other readers see them and as later releases must."""

import dataclasses
import json
import re
import shutil
from contextlib import nullcontext

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from test.recording.kept import KEPT, place
from test.recording.runs import (
    HEAD_ON,
    RECORDING,
    ROOT,
    STEPS,
    array_of,
    read_bag,
    record,
    rewrite,
    simulate,
    typestore,
)
from unisim_ros import Scenario, Simulation
from unisim_ros.engine.inputs import SetDriver
from unisim_ros.recording import Judge, Recorder, Recording, Replay, comparison, load_snapshot
from unisim_ros.recording.recorder import TOPICS
from unisim_ros.recording.storage import codec
from unisim_ros.recording.storage.bags import Bag
from unisim_ros.recording.storage.definitions import FIELDS, PLANNER_TYPES, type_hash
from unisim_ros.recording.storage.entries import (
    Entry,
    Item,
    pack_entry,
    pack_message,
    unpack_message,
)

EXPECTED = json.loads((KEPT / "expected.json").read_text())


@pytest.mark.parametrize("name", FIELDS)
def test_the_types_in_a_bag_are_those_of_the_message_files(name):
    lines = re.sub("#.*", "", (ROOT / "msg" / f"{name}.msg").read_text()).splitlines()
    assert ", ".join(" ".join(line.split()) for line in lines if line.strip()) == FIELDS[name]


def test_the_mcap_library_decodes_a_bag_by_the_definitions_inside_it(tmp_path):
    scenario = {**HEAD_ON, "map": {"grid": [[0, 100, -1]], "origin": [0, 5, 0]}}
    sim = record(tmp_path / "run", scenario, 30)
    store, found = get_typestore(Stores.EMPTY), {}
    with (tmp_path / "run" / "run_0.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_header().profile == "ros2"
        for schema in reader.get_summary().schemas.values():
            assert schema.encoding == "ros2msg"
            store.register(get_types_from_msg(schema.data.decode(), schema.name))
        for schema, channel, message in reader.iter_messages():
            decoded = store.deserialize_cdr(message.data, schema.name)
            found.setdefault(channel.topic, []).append(decoded)
    assert [state.step for state in found["/unisim/state"]] == list(range(31))
    assert found["/unisim/state"][10].x == pytest.approx([-1.5, 1.5])
    assert found["/unisim/poses"][-1].poses[0].position.x == pytest.approx(0.5)
    assert found["/unisim/agents"][0].name == ["east", "west"]
    assert found["/map"][0].data.tolist() == [0, 100, -1]
    ((hit,),) = (message.collisions for message in found["/unisim/collisions"])
    assert (hit.name_a, hit.name_b, hit.time) == ("east", "west", pytest.approx(2.25))
    assert [event.kind for event in found["/unisim/events"][0].events] == ["contact_end"]
    last = found[STEPS][-1].entries[0]
    assert (last.step, last.checksum) == (30, sim.checksum())
    assert array_of(last.contents[0], "x").reals == pytest.approx([0.5, -0.5])


@pytest.mark.parametrize("kind", sorted({*PLANNER_TYPES, *(kind for kind, _ in TOPICS.values())}))
def test_type_hashes_are_those_of_another_implementation(kind):
    assert type_hash(kind) == typestore().hash_rihs01(kind)


def test_other_readers_find_every_message_by_the_index(tmp_path):
    record(tmp_path / "run", {"crowds": [{"count": 300, "driver": "command"}]}, 70)
    ours = [tuple(message) for message in Bag(tmp_path / "run").messages()]
    assert read_bag(tmp_path / "run") == ours
    times = [message[2] for message in ours]
    with (tmp_path / "run" / "run_0.mcap").open("rb") as file:
        reader = make_reader(file)
        counted = reader.get_summary().statistics
        assert counted.chunk_count > 2
        assert (counted.message_start_time, counted.message_end_time) == (times[0], times[-1])
        some = reader.iter_messages(starting_at=times[50], ending_before=times[-50])
        assert [message.data for *_, message in some] == [m[3] for m in ours[50:-50]]
        *_, inside = reader.iter_metadata()
    (about,) = yaml.safe_load((tmp_path / "run" / "metadata.yaml").read_text()).values()
    assert yaml.safe_load(inside.metadata["serialized_metadata"]) == about
    assert about["message_count"] == counted.message_count == len(ours)


def test_the_metadata_has_what_that_of_the_kept_recording_has(tmp_path):
    def topics(folder):
        (about,) = yaml.safe_load((folder / "metadata.yaml").read_text()).values()
        found = [entry["topic_metadata"] for entry in about["topics_with_message_count"]]
        for topic in found:
            topic["offered_qos_profiles"] = yaml.safe_load(topic["offered_qos_profiles"])
        return about.keys(), about["version"], [t for t in found if t["type"] == RECORDING]

    record(tmp_path / "run", HEAD_ON, 1)
    assert topics(tmp_path / "run") == topics(KEPT / "recording")


def test_arrays_of_any_type_and_shape_keep_their_bits():
    random = np.random.default_rng(0)
    for _ in range(40):
        arrays = {}
        for dtype in random.permutation(["f8", "f4", ">f8", "i8", "u8", "i4", "u1", "?", "U3"]):
            shape = tuple(random.integers(0, 4, random.integers(0, 4)))
            values = np.asarray(random.integers(-(2**62), 2**62, shape)).astype(dtype)
            arrays["n" * random.integers(9) + dtype] = values.T
        arrays["special"] = np.array([np.nan, -0.0, np.inf, 5e-324])
        item = Item("k" * random.integers(9), {"text": 'é"\0', "x": 0.1 + 0.2}, arrays)
        packed = pack_entry(Entry(1, 2, 3, True, "c" * random.integers(9), [item], {"": item}))
        for entry in unpack_message(pack_message(7, [packed, packed])):
            for read in (entry.inputs[0], entry.contents[item.kind]):
                assert (read.kind, read.data) == (item.kind, item.data)
                for name, array in arrays.items():
                    assert read.arrays[name].shape == array.shape
                    assert read.arrays[name].dtype.kind == array.dtype.kind
                    assert repr(read.arrays[name].tolist()) == repr(array.tolist())


def from_the_future(what):
    def change(_, message):
        entry = message.entries[0]
        if what == "version":
            message.format_version = 2
        for item in entry.contents:
            data = json.loads(item.json or "{}")
            if what == "key" and item.kind in ("run", "scenario"):
                item.json = json.dumps({**data, "release": "9.0.0"})
            elif item.kind == "state" and entry.tick == 2:
                extra = type(item)("weather", '{"rain": 1}', [])
                if what == "content":
                    entry.contents = [*entry.contents, extra]
                elif what in ("input", "field"):
                    extra.kind = "weather" if what == "input" else "reset"
                    entry.inputs = [extra]

    return change


@pytest.mark.parametrize(
    ("what", "named"),
    [
        ("version", "format version 2 (this release reads up to 1)"),
        ("input", "its input of kind 'weather'"),
        ("field", "the field 'rain' of its input of kind 'reset'"),
        ("key", "what release 9.0.0 wrote"),
    ],
)
def test_a_newer_recording_is_refused_as_newer(unisim, tmp_path, what, named):
    record(tmp_path / "run", HEAD_ON, 3)
    rewrite(tmp_path / "run", tmp_path / "newer", from_the_future(what))
    status, _, err = unisim("replay", "newer")
    assert status == 2
    assert f"newer: needs a newer unisim_ros for {named}" in err


@pytest.mark.parametrize(
    ("kind", "old", "new", "named"),
    [
        ("scenario", ':"command"', ':"swarm"', r'its scenario: agents\[0\].driver .* got "swarm"'),
        ("scenario", '"unicycle"', '"legged"', r'its scenario: .*model .* got "legged"'),
        ("scenario", '"yields"', '"urdf2"', r'its scenario: .*unknown key "urdf2"'),
        ("snapshot", '"filter"', '"swarm"', "its driver 'swarm'"),
        ("snapshot", '"unicycle"', '"legged"', r'a spawned agent: model .* got "legged"'),
        ("snapshot", '"version":1', '"version":2', "its version 2"),
        ("spawn", '"unicycle"', '"legged"', r'a spawned agent: model .* got "legged"'),
        ("set_driver", '"filter"', '"swarm"', "the driver 'swarm' of its input"),
        ("set_parameter", '"max_speed"', '"friction"', "the key 'friction' of its input"),
    ],
)
def test_what_this_build_lacks_is_named(unisim, tmp_path, kind, old, new, named):
    def change(_, message):
        for item in (*message.entries[0].contents, *message.entries[0].inputs):
            if item.kind == kind:
                item.json = item.json.replace(old, new)

    sim = simulate(HEAD_ON)
    sim.apply(SetDriver(sim.spawn({"y": 5}), "filter"))
    with Recorder(sim, tmp_path / "run"):
        sim.apply(SetDriver(sim.spawn({"y": 7}), "filter"))
        sim.set_parameter("max_speed", 2)
        sim.step()
    rewrite(tmp_path / "run", tmp_path / "other", change)
    status, _, err = unisim("replay", "other")
    assert status == 2
    assert re.search(f"other: needs a newer unisim_ros for {named}", err), err


def test_contents_of_an_unknown_kind_are_skipped(unisim, tmp_path):
    record(tmp_path / "run", HEAD_ON, 3)
    rewrite(tmp_path / "run", tmp_path / "newer", from_the_future("content"))
    assert unisim("replay", "newer", "--strict")[1]["identical"] is True


def test_the_type_of_a_recording_never_changes():
    assert type_hash(RECORDING) in (KEPT / "recording" / "metadata.yaml").read_text()


def test_the_kept_scenario_is_the_one_in_the_kept_recording_and_snapshot():
    scenario = Scenario.load(KEPT / "scenario.yaml")
    assert (scenario.agent_count, scenario.map.grid.shape) == (6, (2, 3))
    assert Recording(KEPT / "recording").scenario == scenario
    assert load_snapshot(KEPT / "snapshot.npz").scenario == scenario


def test_the_kept_recording_opens_whole(tmp_path):
    replay = Replay(shutil.copytree(KEPT / "recording", tmp_path / "copy"), backend="cpu")
    sim, judge, kinds, collisions = replay.sim, Judge(replay.sim), set(), []
    sim.input_listeners.append(lambda change: kinds.add(type(change).__name__))
    for result, expected in zip(replay, EXPECTED["steps"], strict=True):
        assert place(sim) == expected
        collisions += result.collisions.time.tolist()
    assert replay.identical is None  # its self-driving agents would now move differently
    assert (replay.recording.flaws, replay.checksum) == ([], EXPECTED["checksum"])
    assert (sorted(kinds), collisions) == (EXPECTED["inputs"], EXPECTED["collisions"])
    assert [outcome.passed for outcome in judge.verdict().outcomes] == EXPECTED["passed"]


@pytest.mark.parametrize(("latency", "same"), [(None, True), (0, True), (0.1, False)])
def test_the_kept_snapshot_is_restored_into_its_scenario(latency, same):
    keys = yaml.safe_load((KEPT / "scenario.yaml").read_text())
    keys["agents"][0] |= {} if latency is None else {"command_latency": latency}
    sim = Simulation(Scenario.from_dict(keys), "cpu")
    with nullcontext() if same else pytest.raises(ValueError, match="of another scenario"):
        sim.restore(load_snapshot(KEPT / "snapshot.npz"))
        assert place(sim) == EXPECTED["snapshot"]["before"]
        assert sim.agents.spec(sim.agents.id_of("late")).command_latency is None


def test_a_latency_of_zero_that_is_given_stays_given(tmp_path):
    record(tmp_path / "run", {"agents": [{"command_latency": 0}, {"x": 1}]}, 0)
    assert [a.command_latency for a in Recording(tmp_path / "run").scenario.agents] == [0, None]


def test_the_kept_snapshot_continues():
    sim = Simulation.from_snapshot(load_snapshot(KEPT / "snapshot.npz"), backend="cpu")
    before, after = EXPECTED["snapshot"]["before"], EXPECTED["snapshot"]["after"]
    assert place(sim) == before
    assert sim.agents.names[-1] == "late"
    sim.step(after[0] - before[0])
    # Whatever the arithmetic, the first two agents carry on with the commands that they held.
    assert sim.state.x[:2] == pytest.approx(after[2][:2], abs=1e-6)
    assert place(sim)[:2] == after[:2]


def test_every_array_of_the_kept_snapshot_is_required():
    kept = load_snapshot(KEPT / "snapshot.npz")
    for name in kept.arrays:
        arrays = {key: array for key, array in kept.arrays.items() if key != name}
        with pytest.raises(ValueError, match=f"is damaged: it lacks '{name}'"):
            Simulation.from_snapshot(dataclasses.replace(kept, arrays=arrays), "cpu")


def test_a_release_that_records_more_columns_opens_older_recordings(monkeypatch, tmp_path):
    record(tmp_path / "run", HEAD_ON, 5)
    monkeypatch.setitem(codec._TABLES["state"], "steering", "f")
    monkeypatch.setattr(comparison, "STATE_COLUMNS", (*codec.STATE_COLUMNS, "steering"))
    replay = Replay(tmp_path / "run", backend="cpu")
    assert (len(list(replay)), replay.identical) == (5, True)


def test_a_key_that_a_stored_scenario_lacks_gets_its_default(tmp_path):
    def forget(_, message):
        for item in message.entries[0].contents:
            if item.kind == "scenario":
                data = json.loads(item.json)
                del data["integrator"], data["avoidance"], data["contacts"]["response"]
                for agent in data["agents"]:
                    del agent["max_speed"]
                item.json = json.dumps(data)

    sim = record(tmp_path / "run", HEAD_ON, 5)
    replay = Replay(rewrite(tmp_path / "run", tmp_path / "older", forget), backend="cpu")
    assert (len(list(replay)), replay.identical) == (5, True)
    sim.restore(replay.sim.snapshot())  # which takes only one of the same scenario

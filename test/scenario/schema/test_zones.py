"""Reading and storing `zones` and `doors`."""

import json

import numpy as np
import pytest
from PIL import Image

from unisim_ros import Scenario, ScenarioError, Simulation
from unisim_ros.recording import Recorder, Recording, Replay
from unisim_ros.scenario import ScenarioWarning
from unisim_ros.scenario.parsing.document import parse_yaml
from unisim_ros.scenario.plain import plain_data

BOX = "points: [[0, 0], [1, 0], [1, 1], [0, 1]]"
GATE = "{name: gate, points: [[2, 0], [2, 1]]}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"zones: [{{{BOX}}}]", 'zones[0] needs a "kind"'),
        (f"zones: [{{kind: keepout, {BOX}}}]", 'did you mean "keep_out"'),
        ("zones: [{kind: slow, max_speed: 1}]", 'needs either "points" or "mask"'),
        (f"zones: [{{kind: slow, {BOX}}}]", 'needs "max_speed"'),
        (f"zones: [{{kind: one_way, {BOX}}}]", 'needs "direction"'),
        (f"zones: [{{kind: keep_out, max_speed: 1, {BOX}}}]", "max_speed is not for a keep_out"),
        ("zones: [{kind: one_way, mask: a.yaml}]", "zones[0].mask cannot show a direction"),
        ("zones: [{kind: slow, mask: missing.yaml}]", "missing.yaml"),
        ("zones: [{kind: slow, mask: {grid: [[0, 100]]}}]", "limits no speed"),
        ("zones: [{kind: keep_out, points: [[0, 0], [1, 1], [1, 0], [0, 1]]}]", "edges cross"),
        ("zones: [{kind: keep_out, points: [[0, 0], [1, 1], [2, 2]]}]", "on one line"),
        ("doors: [{points: [[2, 0], [2, 1]]}]", 'doors[0] needs "name"'),
        ("doors: [{name: gate, points: [[2, 0], [2, 0]]}]", "2 different points"),
        ("doors: [{name: gate, points: [[2, 0]]}]", "must have 2 entries, got 1"),
        (f"doors: [{GATE}, {GATE}]", 'doors[1].name "gate" is already'),
        ("doors: [{name: gate, points: [[0, -1], [0, 1]]}]", "(gate) is closed on cart"),
        (
            f"doors: [{GATE}]\n"
            "triggers: [{when: {time: 1}, do: {action: open_door, door: gat}}]",
            'no such door; did you mean "gate"',
        ),
    ],
)
def test_a_mistake_is_named(text, said):
    with pytest.raises(ScenarioError) as raised:
        Scenario.from_dict(parse_yaml(f"agents: [{{name: cart}}]\n{text}", "a.yaml"))
    assert said in str(raised.value)


def test_a_recording_replays_without_the_mask_files(tmp_path):
    image = np.full((20, 60), 255, np.uint8)
    image[8:, 20:24], image[:, 40:50] = 0, 128
    (tmp_path / "mask.pgm").write_bytes(b"P5 60 20 255\n" + image.tobytes())
    about = {"image": "mask.pgm", "mode": "scale", "resolution": 0.1, "origin": [0, 0, 0]}
    (tmp_path / "mask.yaml").write_text(
        json.dumps({**about, "occupied_thresh": 1, "free_thresh": 0})
    )
    written = {
        "zones": [{"kind": kind, "mask": "mask.yaml"} for kind in ("keep_out", "slow")],
        "doors": [{"name": "gate", "points": [[1, -1], [1, 3]], "open": True}],
        "agents": [{"x": 1, "y": 0.5, "goal": [5.5, 0.5], "driver": "suggestion"}],
    }
    sim = Simulation(scenario := Scenario.from_dict(written, tmp_path))
    with Recorder(sim, tmp_path / "run"):
        sim.close_door("gate")
        sim.step(300)
    assert sim.goals_reached == 1 and sim.doors() == {"gate": "closed"}
    for name in ("mask.pgm", "mask.yaml"):
        (tmp_path / name).unlink()
    replay = Replay(Recording(tmp_path / "run"))
    for _ in replay:
        pass
    assert not replay.difference and replay.sim.checksum() == sim.checksum()
    assert replay.sim.scenario == scenario == Scenario.from_dict(plain_data(scenario))


@pytest.mark.parametrize("kind", ["keep_out", "slow"])
@pytest.mark.parametrize("paint", [(0, 0, 0, 200), (128, 128, 128, 255)])
def test_a_mask_whose_paint_reads_as_unknown_gets_a_warning(tmp_path, kind, paint):
    Image.new("RGBA", (4, 4), paint).save(tmp_path / "mask.png")
    about = {"image": "mask.png", "resolution": 1, "origin": [0, 0, 0]}
    (tmp_path / "mask.yaml").write_text(
        json.dumps({**about, "occupied_thresh": 0.65, "free_thresh": 0.25})
    )
    with pytest.warns(ScenarioWarning, match=r"zones\[0\] has no effect"):
        Scenario.from_dict({"agents": [], "zones": [{"kind": kind, "mask": "mask.yaml"}]}, tmp_path)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"agents: []\nzones: [{{kind: one_way, direction: 90, {BOX}}}]", "direction 90 .* 1.5708"),
        ("agents: [{lidar: {theta: 180}}]", "lidar.theta 180 .* 3.1416"),
        ("agents: [{theta: -45}]", "theta -45 .* -0.7854"),
    ],
)
def test_a_heading_in_degrees_gets_a_warning(text, said):
    with pytest.warns(ScenarioWarning, match=said):
        Scenario.from_dict(parse_yaml(text, "a.yaml"))

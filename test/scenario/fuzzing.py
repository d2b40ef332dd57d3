"""Damages good files at random, and reads them. For a longer run than the tests', in a checkout:

./dev exec python -m test.scenario.fuzzing ROUNDS SEED
"""

import io
import json
import random
import re
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from unisim_ros.engine import place
from unisim_ros.scenario import Scenario, ScenarioError, ScenarioWarning

FLEET = """version: 1
dt: 5e-2
avoidance: {method: orca, range: 3}
contacts: {response: slide}
walls:
  - [[-9, -9], [9, -9], [9, 9]]
  - {points: [[5, 5], [6, 5], [6, 6]], closed: true}
zones:
  - {name: pit, kind: keep_out, points: [[-8, 6], [-7, 6], [-7, 7]]}
  - {kind: one_way, points: [[0, 6], [3, 6], [3, 8]], direction: 1}
  - {kind: slow, mask: {grid: [[0, 50]], resolution: 2}, base: 0, multiplier: 1, percentage: no}
doors: [{name: gate, points: [[7, 1], [9, 1]], open: true}]
defaults: &shared {radius: 0.5, odometry: {linear_drift: 0.1}}
agents:
  - name: robot1
    <<: *shared
    lidar: {beams: 9, frame: base/scan}
    footprint: "[[1, 0], [0, 1], [-1, -1]]"
  - {x: 3, goal: [1, 2], command: {v: 1, omega: 0}, max_accel: null}
crowds:
  - {count: 3, area: [-8, -8, 8, 0], name: cart}
  - {count: 4, layout: circle, center: [-5, 4]}
  - {count: 4, layout: grid, columns: 2, goals: none}
expectations: [no_collision, {kind: collision, agents: [robot1, wall], by: 2}]
"""
TRAFFIC = """roads:
  - {name: main, center: [[0, 0], [100, 0], [150, 40]], lanes: 2, lane_width: 3, speed_limit: 9}
  - {lanes: [[[0, 9], [80, 9]], [[0, 12], [30, 12], [90, 12]]], closed: false}
agents:
  - {driver: lane, lane: {road: main, index: 1, at: 20, offset: 0.2, speed: 5, change_time: 2}}
  - {driver: route, y: 30, route: {waypoints: [[1, 2], [3, 4]], mode: loop, wait: 1}}
crowds: [{count: 5, driver: lane, lane: {start_speed: 3}, randomize: {lane.speed: [4, 8]}}]
"""
RACE = """track: {points: [[0, 0], [90, 0], [50, 70]], width: 9, scale: 2, grid: ordered}
race: {laps: 2, patience: 30}
terrain:
  - {points: [[0, 0], [9, 0], [9, 9]], grip: 0.5}
  - {center: [40, 0], radius: 6, resistance: 0.1}
agents:
  - {racer: {aggression: 0.7, gate: 2}, dynamics: {mass: 900, power: 1e5, tyres: pacejka}}
  - {driver: racer, model: drone, scale: 0.5}
crowds: [{count: 3, driver: racer}]
"""
SCENE = """track: {points: [[0, 20, 4, 4], [90, 20, 4, 5], [50, 70, 4, 4]]}
roads: [{center: [[0, 0], [300, 0]], lanes: 2}]
agents: [{name: ego, racer: true}, {name: van, driver: lane, lane: {at: 9}}]
triggers:
  - name: cut
    when: {agent: van, within: 28, beyond: 1, of: ego}
    do: {action: change_lane, direction: left, force: true}
  - {when: {event: lane_change, count: 1}, delay: 0.1, do: {action: brake, deceleration: 4}}
  - {when: {area: [0, -5, 20, 5]}, times: 2, do: {action: teleport, at: [50, 0], speed: 1}}
  - when: {after: cut, time: 0.2}
    every: 3
    do:
      - {action: spawn, agent: {driver: lane, lane: {index: 1, at: 100}}}
      - {action: obstacle, lap_share: 0.4, offset: -2, radius: 1}
      - {action: pit_stop, agent: ego, seconds: 4}
      - {action: rain, intensity: 0.8}
expectations: [{kind: happens, event: cut}]
"""
PLUGINS = """plugin_folder: drivers
agents:
  - {plugin: {controller: "a.py:Chase", rate: 10, options: {gap: 0.8, more: [1, {on: true}]}}}
  - {x: 2, plugin: "my.drivers:Chase"}
crowds: [{count: 2, plugin: chase}]
"""
CENTRE_LINE = """# x_m,y_m,w_tr_right_m,w_tr_left_m
0,0,4.5,3
100.25,-0.5,4,3.5
90,60,4,4
-10.75,50,5,4
"""
HEADER = "image: {}\nresolution: 2\norigin: [-3, -3, 0.5]\noccupied_thresh: 0.6\nfree_thresh: 0.2\n"
GREYS = np.array([[255, 255, 255, 0], [255, 255, 205, 255], [255, 255, 255, 255]], np.uint8)
NUMBERS = b"0 -1 2 0.3 7 200 1e5 1e9 -1e9 1e-4 1e-9 1e-320".split()
ODD = [
    *b"- : , [ ] { } &a *a *shared <<: ! !!binary ? | > # \" ' \\ % --- ~ null true".split(),
    *b"0 -1 1e400 .nan -.inf 0x1F 1_0 99999999999 65535 version map".split(),
    *[b"\n", b"\r", b"\t", b" ", b"\0", b"\xff", b"\xef\xbb\xbf", b"9" * 5000, b"", b"~nobody/"],
    *[rb'"\0"', rb'"\ud800"', *map(str.encode, "\u0663\u00b2\u2028\x85\x1c")],
]


def picture(format, mode="L"):
    file = io.BytesIO()
    Image.fromarray(GREYS).convert(mode).save(file, format)
    return file.getvalue()


def on_map(name, crowd="count: 2"):
    return {"fleet.yaml": f"map: {name}\ncrowds: [{{{crowd}}}]"}


def with_image(name, content):
    return {name: content, "room.yaml": HEADER.format(name), **on_map("room.yaml")}


def cases():
    """For each kind of file, a set of good files of which it is the first."""
    packed = Scenario.from_dict({"map": {"grid": GREYS == 0}, "agents": []}).to_dict()["map"]
    grid = {"a.map": "type octile\nheight 2\nwidth 3\nmap\n.@T\n..G\n"}
    routes = {"a.scen": "version 1\n0\ta.map\t3\t2\t0\t0\t2\t1\t3.0\n"}
    plain = "P2\n# saved\n4 3\n255\n" + " ".join(map(str, GREYS.flat))
    on_track = {"fleet.yaml": "track: oval.csv\ncrowds: [{count: 3, driver: racer}]"}
    on_road = {"fleet.yaml": "roads: [{file: oval.csv}]\ncrowds: [{count: 3, driver: lane}]"}
    spreadsheet = CENTRE_LINE.replace(",", ";").replace(".", ",")
    return {
        "scenario": {"fleet.yaml": FLEET},
        "rows": on_map("{grid: [[0, 0, 100], [0, -1, 0]], origin: [1, 2, 3]}"),
        "packed": on_map(json.dumps(packed)),
        "map yaml": {"room.yaml": "", **with_image("a.png", picture("PNG"))},
        "plain pgm": with_image("a.pgm", plain),
        "pgm": with_image("a.pgm", picture("PPM")),
        "ppm": with_image("a.ppm", picture("PPM", "RGB")),
        "png": with_image("a.png", picture("PNG", "RGBA")),
        **{kind: with_image(f"a.{kind}", picture(kind)) for kind in ("bmp", "jpeg", "tiff", "gif")},
        "movingai map": {**grid, **routes, **on_map("a.map", "file: a.scen")},
        "movingai routes": {**routes, **grid, **on_map("a.map", "file: a.scen")},
        "traffic": {"fleet.yaml": TRAFFIC},
        "race": {"fleet.yaml": RACE},
        "triggers": {"fleet.yaml": SCENE},
        "plugins": {"fleet.yaml": PLUGINS},
        "track": {"oval.csv": CENTRE_LINE, **on_track},
        "spreadsheet track": {"oval.csv": spreadsheet, **on_track},
        "road file": {"oval.csv": CENTRE_LINE, **on_road},
    }


def damaged(data, rng):
    numbers_only = rng.random() < 0.4  # which keeps the syntax, and so gets further
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        if numbers_only and (numbers := list(re.finditer(rb"-?[0-9][0-9.e-]*", data))):
            start, stop = rng.choice(numbers).span()
            data = data[:start] + rng.choice(NUMBERS) + data[stop:]
            continue
        words = list(re.finditer(rb"[\w.]+", data))
        start = rng.randrange(len(data) + 1)
        stop = start + rng.choice([0, 1, 1, 4, len(data)])
        if words and rng.random() < 0.5:
            start, stop = rng.choice(words).span()
        other = rng.choice(words)[0] if words else b""
        new = rng.choice([rng.choice(ODD), rng.choice(ODD), other, rng.randbytes(1)])
        data = data[:start] + new + data[stop:]
    return data


def outcome(folder):
    """Whether the files were read. Anything but a sound scenario or a one-line error raises."""
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            scenario = Scenario.load(folder / "fleet.yaml")
            # A large crowd is slow to place, and says no more about the readers.
            fleet = place(scenario) if scenario.agent_count < 1000 else None
        except ScenarioError as error:
            assert str(error).startswith(str(folder)) and str(error).isprintable(), repr(error)
            fleet = scenario = None
    strays = [w for w in warned if w.category not in (ScenarioWarning, DeprecationWarning)]
    assert not strays, [str(warning) for warning in strays]
    if fleet is not None:
        assert np.isfinite([fleet.x, fleet.y, fleet.theta]).all()
    if scenario is not None:
        assert Scenario.from_dict(json.loads(json.dumps(scenario.to_dict()))) == scenario
    return scenario is not None


def fuzz(files, folder, rounds, seed):
    """How many of the damaged copies were read. One that fails is left in `folder`."""
    files = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    assert outcome(folder)
    rng, (name, data), accepted = random.Random(seed), next(iter(files.items())), 0
    for _ in range(rounds):
        (folder / name).write_bytes(damaged(data, rng))
        accepted += outcome(folder)
    return accepted


if __name__ == "__main__":
    rounds, seed = map(int, sys.argv[1:])
    folder = Path(tempfile.mkdtemp(prefix="fuzzing_"))
    print("files are in", folder)
    for kind, files in cases().items():
        print(f"{kind}: {fuzz(files, folder, rounds, seed)} of {rounds} read", flush=True)

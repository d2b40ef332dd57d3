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

from unisim_ros.engine.placement import place
from unisim_ros.scenario import Scenario, ScenarioError, ScenarioWarning

FLEET = """version: 1
dt: 5e-2
avoidance: {method: orca, range: 3}
contacts: {response: slide}
walls:
  - [[-9, -9], [9, -9], [9, 9]]
  - {points: [[5, 5], [6, 5], [6, 6]], closed: true}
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

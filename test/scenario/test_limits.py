"""Past each stated limit, `unisim run` refuses with little memory and little processor time."""

import json
import os
import resource
import struct
import subprocess
import sys
import zlib
from itertools import islice

import pytest

from test.manual import page_text
from test.scenario.files import load, refusal
from unisim_ros.engine.maps import walls
from unisim_ros.engine.sensors import lidar
from unisim_ros.engine.step import broad_phase
from unisim_ros.scenario import MAX_AGENTS
from unisim_ros.scenario.formats import occupancy
from unisim_ros.scenario.parsing import document
from unisim_ros.scenario.schema import map_and_walls
from unisim_ros.scenario.validation import consistency

MEMORY_CAP = 1536 * 2**20
CPU_SECONDS_CAP = 20  # It ends a run that is not refused; a refusal takes a fraction of it.
MAP = "map: room.yaml\nagents: []\n"
ROOM = "image: room\nresolution: 1\norigin: [0, 0, 0]\noccupied_thresh: 0.6\nfree_thresh: 0.2\n"
VALUES = "more than the limit of 4,000,000 values"
CELLS = "limit of 150,000,000"
ZONE, ROAD = "{center: [0, 0], radius: 1}", "{center: [[0, 0], [9, 0]]}"
RAIN = "{action: rain, intensity: 1}"
TRIGGER = f"{{when: {{time: 1}}, do: {RAIN}}}"
KEEP_OUT = "{kind: keep_out, points: [[0, 0], [1, 0], [0, 1]]}"
JOBS = "tasks: {file: a.csv, stations: [{name: a, x: 0, y: 0}, {name: b, x: 5, y: 0}]}"
MESH = '<collision><geometry><mesh filename="a.stl"/></geometry></collision>'


def white_png(side):
    def chunk(kind, data):
        checked = kind + data
        return struct.pack(">I", len(data)) + checked + struct.pack(">I", zlib.crc32(checked))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + b"\xff" * (side // 8)) * side, 1))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def alias_bomb():
    return "\n".join(
        ["a0: &a0 x", *(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]" for n in range(12))]
    )


def merge_bomb():
    levels = (f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 10}]}}" for n in range(12))
    return "\n".join(["a0: &a0 {x: 1}", *levels])


def repeated_text():
    return f"agents: [&a {{footprint: '[[0,0],[1,0],[0,1]]{' ' * 2**20}'}}{', *a' * 10**5}]"


def on_image(content):
    return {"fleet.yaml": MAP, "room.yaml": ROOM, "room": content}


def speckles(side):
    """Every fourth cell is blocked, and has four edges of its own."""
    two_rows = b"\0\xff" * (side // 2) + b"\xff" * side
    return b"P5 %d %d 255\n" % (side, side) + two_rows * (side // 2)


def long_walls(count, points):
    wall = f"[&a [0, 0], &b [1, 0]{', *a, *b' * (points // 2 - 1)}]"
    return f"agents: []\nwalls: [&wall {wall}{', *wall' * (count - 1)}]"


def many(key, entry, count):
    return f"{key}: [&one {entry}{', *one' * (count - 1)}]"


def with_agents(text):
    return f"agents: []\n{text}"


def on_track(rows):
    return {"fleet.yaml": with_agents("track: a.csv"), "a.csv": rows}


def with_options(options):
    return f"agents: [{{plugin: {{controller: chase, options: {options}}}}}]"


CASES = {
    "bytes": (lambda: " " * (64 * 2**20 + 1), "limit of 64 MiB"),
    "lines": (lambda: "\n" * 2**25, "limit of 2,000,000 lines"),
    "values": (lambda: f"agents: [{'0,' * 2**24}]", VALUES),
    "nesting": (lambda: "[\n" * 10**6, "limit of 32 levels"),
    "alias bomb": (alias_bomb, VALUES),
    "merge bomb": (merge_bomb, VALUES),
    "repeated text": (repeated_text, VALUES),
    "bomb in a map": (lambda: {"fleet.yaml": MAP, "room.yaml": alias_bomb()}, VALUES),
    "agents": (lambda: "crowds: [{count: 6e6}, {count: 6e6}]", "limit of 10,000,000"),
    "crowds": (lambda: f"crowds: [{'{count: 1},' * 1001}]", "limit of 1,000"),
    "one spot": (lambda: f"agents: [{'{},' * 10**5}]", "more than 10,000,000 pairs"),
    "png": (lambda: on_image(white_png(12_800)), CELLS),
    "png that Pillow refuses": (lambda: on_image(white_png(16_000)), CELLS),
    "pgm": (lambda: on_image("P5 99999 99999 255\n"), CELLS),
    "map edges": (lambda: on_image(speckles(3200)), "edges between free and blocked cells"),
    "points of all walls": (lambda: long_walls(1001, 1000), "points, above the limit of 1,000,000"),
    "beams of a lidar": (lambda: "agents: [{lidar: {beams: 1e9}}]", "at most 100,000"),
    "packed grid": (lambda: "agents: []\nmap: {grid: AAAA, size: [1e9, 1e9]}", CELLS),
    "movingai map": (
        lambda: {"fleet.yaml": "agents: []\nmap: a.map", "a.map": "width 99999\nheight 99999\nmap"},
        CELLS,
    ),
    "a name": (lambda: f"agents: [{{name: {'a' * 10**7}}}]", "100 characters"),
    "a magnitude": (lambda: "agents: [{x: 1.1e9}]", "at most 1e9"),
    "expectations": (lambda: with_agents(many("expectations", "goals", 1001)), "limit of 1,000"),
    "terrain": (lambda: with_agents(many("terrain", ZONE, 1001)), "limit of 1,000"),
    "roads": (lambda: with_agents(many("roads", ROAD, 1001)), "limit of 1,000"),
    "length of lanes": (
        lambda: with_agents("roads: [{center: [[0, 0], [1e9, 0]]}]"),
        "limit of 500,000 widths",
    ),
    "rows of a track": (lambda: on_track("1,2,3,4\n" * 10**6), "limit of 100,000"),
    "a row of a track": (lambda: on_track("1," * 2**24), "limit of 1,000 characters"),
    "waypoints": (
        lambda: f"agents: [{{route: {{{many('waypoints', '[0, 0]', 10_001)}}}}}]",
        "10,000",
    ),
    "a default route": (
        lambda: (
            f"defaults: {{route: {{{many('waypoints', '[0, 0]', 10_000)}}}}}\n"
            + f"agents: [{', '.join(f'{{x: {x}}}' for x in range(20_000))}]"
        ),
        "agents bring the waypoints to 200,000,000, above the limit of 2,000,000",
    ),
    "a file named many times": (
        lambda: {
            "fleet.yaml": with_agents(many("roads", "{file: a.csv}", 1000)),
            "a.csv": "".join(f"{x},0\n" for x in range(100_000)),
        },
        "together above the limit of 64 MiB",
    ),
    "triggers": (lambda: with_agents(many("triggers", TRIGGER, 10_001)), "limit of 10,000"),
    "actions": (
        lambda: with_agents(f"triggers: [{{when: {{time: 1}}, {many('do', RAIN, 1001)}}}]"),
        "limit of 1,000",
    ),
    "zones": (lambda: with_agents(many("zones", KEEP_OUT, 1001)), "limit of 1,000"),
    "rows of a job list": (
        lambda: {"fleet.yaml": with_agents(JOBS), "a.csv": "0,a,b\n" * 10**6},
        "limit of 100,000",
    ),
    "a mesh named many times": (
        lambda: {
            "fleet.yaml": "agents: [{urdf: a.urdf}]",
            "a.urdf": f'<robot name="a"><link name="a">{MESH * 10_000}</link></robot>',
            "a.stl": struct.pack("<80xI", 10**5) + bytes(50 * 10**5),
        },
        "limit of 10,000,000 vertices",
    ),
    "vertices of a mesh": (
        lambda: {
            "fleet.yaml": "agents: [{urdf: a.urdf}]",
            "a.urdf": f'<robot name="a"><link name="a">{MESH.replace("stl", "obj")}</link></robot>',
            "a.obj": b"v 0 0 0\n" * 16_000_000,
        },
        "has more than the limit of 10,000,000 vertices",
    ),
    "options": (lambda: with_options(f"{{{many('a', '0', 100_001)}}}"), "100,000 values"),
    "nested options": (lambda: with_options("{a: " * 12 + "0" + "}" * 12), "10 levels"),
}


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))


def python_under_cap(*arguments):
    return subprocess.run(
        [sys.executable, *arguments],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # each thread reserves address space
        preexec_fn=capped,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("case", CASES)
def test_too_large_an_input_is_refused_under_a_cap(tmp_path, case):
    make, cause = CASES[case]
    files = make()
    for name, data in (files if isinstance(files, dict) else {"fleet.yaml": files}).items():
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    options = ["--backend=cpu", "--threads=1", "--json"]
    done = python_under_cap("-m", "unisim_ros.cli", "run", tmp_path / "fleet.yaml", *options)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert cause in done.stderr


WALLS = {
    "one wall": lambda n: f"walls: [[{'[0, 1.5], ' * n}]]",
    "JSON": lambda n: json.dumps({"agents": [], "walls": [{"points": [[0, 1e-7]] * n}]}),
    "a point a line": lambda n: (
        "walls:\n- closed: no # a: b\n  points:\n" + "  - {x: 0, y: 1}\n" * n
    ),
    "short walls": lambda n: "walls:\n" + "- [[0, 0], [1, 1], [2, 0]]\n" * -(-n // 3),
}


@pytest.mark.parametrize("form", WALLS)
def test_too_many_wall_points_are_refused_before_they_are_parsed(tmp_path, monkeypatch, form):
    events = document._events
    monkeypatch.setattr(document, "_events", lambda text: islice(events(text), 20))
    message = refusal(tmp_path, "# a yard\n" + WALLS[form](1_000_002))
    assert message == "fleet.yaml:2: walls have 1,000,002 points, above the limit of 1,000,000"


def test_only_the_points_of_walls_count_toward_their_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(consistency, "MAX_WALL_POINTS", 4)
    line = "[[0, 5], [1, 5], [2, 6], [3, 5]]"
    text = f"# walls: [{line}]\nwalls:\n- {line}\n# - {line}\nagents: [{{route: {line}}}]\n"
    assert len(load(tmp_path, text).walls[0].points) == 4


def test_too_many_beams_in_one_scan_are_refused_under_a_cap():
    """Their ranges alone would pass the cap. `unisim run` never scans, so this uses the API."""
    scenario = {"crowds": [{"count": 2001, "lidar": {"beams": 100_000}}]}
    scan = f"Simulation(Scenario.from_dict({scenario}), 'cpu', 1).scan()"
    done = python_under_cap("-c", f"from unisim_ros import Scenario, Simulation; {scan}")
    assert "InputError: one call scans at most 200,000,000 beams" in done.stderr


def test_a_scan_needs_twelve_bytes_a_beam():
    """Eight are the kernels' and four the answer's. Eight more would pass the cap."""
    scenario = {"crowds": [{"count": 800, "lidar": {"beams": 100_000, "range": 0.01}}]}
    scan = f"print(sum(map(len, Simulation(Scenario.from_dict({scenario}), 'cpu', 1).scan())))"
    done = python_under_cap("-c", f"from unisim_ros import Scenario, Simulation; {scan}")
    assert done.stdout == "80000000\n", done.stderr


CALLS = {
    "fleet(1, worlds=2**40)": "1,048,576",
    "fleet(1000, worlds=2**20)": "10,000,000",
    "fleet(1, worlds=2**20, triggers=1000)": "limit of 10,000,000",
    "fleet(1, worlds=1001, triggers=10_000)": "limit of 10,000,000",
    "ask({0: spread(10**6, 2)}, steps=1)": "candidates are above the limit of 100,000",
    "ask([{}], steps=10**12, limit=True)": "steps are above the limit of 1,000,000",
    "Rollout(fleet(1), spread(10**6, 1, 2))": "at most 100,000 steps",
    "Rollout(fleet(1000), spread(10**4, 1000, 2))": "5,000,000 agent steps",
    "VelocityObstacleSim(n_angles=10**12)": "1,000,000",
    "Sweep('head_on', range(10**12))": "more runs than the limit of 1,000,000",
    "Sweep('head_on', 1, {'dt': range(1, 10**12)})": "more points than the limit of 10,000",
}


def test_too_large_a_call_is_refused_under_a_cap():
    program = """
import sys, numpy
from unisim_ros import *
from unisim_ros.learning.gradients import Rollout
from unisim_ros.learning.sweep import Sweep

def fleet(count, worlds=None, triggers=0):
    rain = {"when": {"time": 1}, "do": {"action": "rain", "intensity": 1}}
    scene = {"crowds": [{"count": count, "driver": "command"}], "triggers": [rain] * triggers}
    return Simulation(Scenario.from_dict(scene), "cpu", 1, worlds=worlds)

def ask(candidates, **options):
    predict_candidates(fleet(1).snapshot(), candidates, backend="cpu", threads=1, **options)

def spread(*shape):
    return numpy.broadcast_to(0.0, shape)

for call in sys.argv[1:]:
    try:
        print(eval(call) and "accepted")
    except ValueError as error:
        print(error)
"""
    done = python_under_cap("-c", program, *CALLS)
    assert done.returncode == 0, done.stderr
    for cause, answer in zip(CALLS.values(), done.stdout.splitlines(), strict=True):
        assert cause in answer


def test_looking_round_in_a_heap_is_refused_under_a_cap():
    """None keeps a list of pairs, so each would go through all 10,000,000,000."""
    program = """
from unisim_ros import Scenario, Simulation, StepRefused
heap = {"agents": [{}] * 100_000, "contacts": {"max_contacts": 1000}}
heap["defaults"] = {"lidar": {"beams": 8}}
sim = Simulation(Scenario.from_dict(heap), "cpu", 1)
for look in (sim.suggest, sim.scan, sim.proximity, sim.telemetry):
    try:
        look()
    except StepRefused as error:
        print(error)
"""
    done = python_under_cap("-c", program)
    assert done.stdout.count("more than 1,000 pairs") == 4, done.stderr


def test_the_manual_states_the_limits():
    assert f"at most {lidar.MAX_BEAMS:,} beams" in page_text("sensors.md")
    assert f"more than {broad_phase.OVERCROWDING_THRESHOLD:,} agents" in page_text("contacts.md")
    page = page_text("scenario.md")
    for row in (
        f"| agents | {MAX_AGENTS:,} |",
        f"| a text file | {document.MAX_FILE_BYTES // 2**20} MiB, {document.MAX_LINES:,} lines |",
        f"aliases repeat | {document.MAX_VALUES:,} |",
        f"| levels of nesting | {document.MAX_NESTING} |",
        f"| points of all walls | {map_and_walls.MAX_WALL_POINTS:,} |",
        f"| cells of a map | {occupancy.MAX_CELLS:,} |",
        f"| straight edges of a map's walls | {walls.MAX_SEGMENTS:,} |",
    ):
        assert row in page

import fcntl
import json
import os
import pty
import signal
import struct
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from unisim_ros import Scenario, Simulation
from unisim_ros.cli.main import main

UNISIM = [sys.executable, "-m", "unisim_ros.cli"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """`run(scenario, *options)` gives the status, the parsed result and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(scenario, *options):
        if ":" in scenario:
            (tmp_path / "fleet.yaml").write_text(scenario)
            scenario = "fleet.yaml"
        try:
            status = main(["run", scenario, "--json", "--backend", "cpu", *options])
        except SystemExit as refusal:
            status = refusal.code
        out, err = capsys.readouterr()
        return status, json.loads(out, parse_constant=pytest.fail) if out else None, err

    return run


def test_a_run_reports_what_the_python_api_gives(run):
    simulation = Simulation(Scenario.load("head_on"), backend="cpu")
    simulation.step(46)
    status, result, errors = run("head_on", "--steps", "46")
    assert (status, errors) == (0, "")
    assert result == {
        "steps": 46,
        "time": pytest.approx(2.3),
        "agents": 2,
        "collisions": 1,
        "goals_reached": 0,
        "min_separation": pytest.approx(5 - 2 * 2.3),
        "events": {},
        "leaderboard": [],
        "troubles": [],
        "backend": "cpu",
        "checksum": simulation.checksum(),
    }


@pytest.mark.parametrize("name", ["sample", "ring", "warehouse"])
def test_in_a_sample_those_who_drive_themselves_arrive_without_contact(run, name):
    scenario = Scenario.load(name)
    waiting = sum(agent.goal is None for agent in scenario.agents)
    status, result, errors = run(name, "--duration", "120")
    assert (status, errors, result["collisions"]) == (0, "", 0)
    assert result["goals_reached"] == scenario.agent_count - waiting


@pytest.mark.parametrize(
    ("options", "steps"),
    [([], 1000), (["--steps", "0"], 0), (["--duration", "0.07"], 7), (["--duration", ".071"], 8)],
)
def test_the_length_of_a_run(run, options, steps):
    _, result, _ = run("{dt: 0.01, agents: [{}]}", *options)
    assert (result["steps"], result["min_separation"]) == (steps, None)


def test_the_seed_changes_a_run_and_the_threads_do_not(run):
    def checksum(seed, *options):
        return run(f"{{seed: {seed}, crowds: [{{count: 50}}]}}", "--steps", "5", *options)[1][
            "checksum"
        ]

    assert checksum(0) != checksum(7) == checksum(0, "--seed", "7") == checksum(7, "--threads", "2")


@pytest.mark.parametrize(
    ("scenario", "named"),
    [
        ("agents: [{name: lost, goal: [1, 1]}, {x: 5}]", "lost has a goal"),
        ("agents: [{goal: [1, 1], driver: filter}]", "agent_0 has a goal"),
        ("crowds: [{count: 3, driver: command}]", "crowds[0] has a goal"),
        (f"agents: [{'{goal: [1, 1]}, ' * 8}]", "agent_4 and 3 more each have a goal"),
        ("agents: [{goal: [1, 1], command: [1, 0]}]", None),
        ("crowds: [{count: 3}, {count: 3, driver: command, goals: none}]", None),
    ],
)
def test_a_goal_that_will_never_be_commanded_gets_a_warning(run, scenario, named):
    status, _, errors = run(scenario, "--steps", "1")
    assert status == 0
    assert f"{named} but will never be commanded" in errors if named else errors == ""


def test_a_warning_about_a_file_is_one_plain_line(run, tmp_path):
    (tmp_path / "m.pgm").write_bytes(b"P5 1 1 255 \xfe")
    keys = "resolution: 1, origin: [0, 0, 0], occupied_thresh: 0.6, free_thresh: 0.2"
    (tmp_path / "m.yaml").write_text(f"{{image: /elsewhere/m.pgm, {keys}}}")
    assert run("{map: m.yaml, agents: []}", "--steps", "1")[2] == (
        'unisim: warning: m.yaml:1: image "/elsewhere/m.pgm" does not exist; using m.pgm\n'
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rign"], 'rign: no such file or sample scenario; did you mean "ring"?'),
        (["agents: [{radius: 0}]"], "fleet.yaml:1: agents[0].radius must be above 0"),
        (["{agents: [{radius: 9}], crowds: [{count: 1, area: [2, 2]}]}"], "crowds[0] cannot fit"),
        (["{contacts: {max_contacts: 2}, agents: [{}, {}, {}, {}]}"], "max_contacts"),
        (["ring", "--steps", "-1"], "--steps: must be at least 0"),
        (["ring", "--duration", "nan"], "--duration: must be a finite number"),
        (["ring", "--steps", "1", "--duration", "1"], "not allowed with"),
        (["ring", "--backend", "gpu"], "must be auto, cpu or cuda"),
    ],
)
def test_bad_input_exits_with_2_and_says_why(run, arguments, cause):
    status, result, errors = run(*arguments)
    assert (status, result) == (2, None)
    assert cause in errors.splitlines()[-1]


def test_cuda_without_a_gpu_fails_and_does_not_fall_back():
    command = [*UNISIM, "run", "ring", "--backend", "cuda"]
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("unisim: error: ")


def test_without_json_the_result_is_a_table(capsys):
    assert main(["run", "head_on", "--steps", "10", "--backend", "cpu"]) == 0
    rows = dict(line.rsplit(None, 1) for line in capsys.readouterr().out.splitlines())
    assert (rows["steps"], rows["min separation"]) == ("10", "4")


def test_a_terminal_gets_a_bar_and_ctrl_c_ends_the_run_cleanly():
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    command = [*UNISIM, "run", "head_on", "--steps", "1e12", "--backend", "cpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while shown.count(b"/1000000000000") < 2:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # how a terminal says that its program has ended
            while more := os.read(screen, 4096):
                shown += more
        assert (process.wait(), process.stdout.read()) == (130, b"")
    os.close(screen)
    assert shown.endswith(b"unisim: error: interrupted\r\n")


TROUBLED = """
walls: [[[-1, -0.4], [9, -0.4], [9, 0.4], [-1, 0.4], [-1, -0.4]]]
agents:
  - {name: robot, driver: suggestion, goal: [8, 0]}
  - {name: cart, x: 4}
  - {name: lost, y: 3, driver: suggestion, goal: [2, 0]}
triggers: [{when: {time: 45}, do: {action: delete, agent: cart}}]
expectations: [{kind: goals, by: 40}]
"""


def test_the_summary_and_the_verdict_say_who_does_not_arrive_and_why(run, capsys):
    status, result, errors = run(TROUBLED, "--duration", "60")
    assert status == 1 and "lost cannot reach its goal at (2.00, 0.00): shut off by walls" in errors
    assert [(each["name"], each["cause"]) for each in result["troubles"]] == [("lost", "shut_off")]
    message = result["expectations"][0]["message"]  # as things stood at the deadline
    assert "robot is stuck at" in message and "cart is in its way; lost cannot" in message
    main(["run", "fleet.yaml", "--duration", "40"])
    summary = capsys.readouterr().out.split("\n\n")[0].splitlines()
    assert [line.split()[:3] for line in summary[-2:]] == [
        ["troubles", "robot", "is"],
        ["lost", "cannot", "reach"],
    ]


def test_a_trigger_may_keep_the_name_of_a_newer_kind_of_event(run):
    scenario = "agents: []\ntriggers: [{name: stuck, when: {time: 1}}]\n"
    assert run(scenario + "expectations: [{kind: happens, event: stuck}]")[0] == 0

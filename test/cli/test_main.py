import argparse
import json
import os
import re
import subprocess
import sys

import pytest

from test.manual import page_text
from unisim_ros.cli.main import COMMANDS, main
from unisim_ros.recording import Verdict
from unisim_ros.scenario import Scenario


def test_without_a_command_it_shows_its_help(capsys):
    assert main([]) == 2
    assert "usage: unisim" in capsys.readouterr().err


def test_samples_lists_files_that_can_be_read(capsys):
    assert main(["samples", "--json"]) == 0
    files = json.loads(capsys.readouterr().out)
    assert Scenario.load(files["crowd_10k"]).agent_count == 10_000


def test_a_reader_that_has_gone_gets_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "unisim_ros.cli", "samples"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("words", "status", "out", "err"),
    [
        ("run idle.json --record run --json >&-", 1, "", "unisim: warning: .*\n"),
        ("run idle.json --record run --json <&- 2>&-", 1, "{.*}\n", ""),
        ("run idle.json --json 2>/dev/full", 1, "{.*}\n", ""),
        ("run idle.json --backend cpu", 1, r"(?s).*FAILED: caf\\xe9.*", ".*\n"),
        ("samples >/dev/full", 2, "", "unisim: error: .*No space left on device\n"),
        ("run --steps x 2>/dev/full", 2, "", ""),
    ],
)
def test_a_stream_that_cannot_be_written_gives_no_traceback(tmp_path, words, status, out, err):
    scene = {"agents": [{"goal": [1, 0]}], "expectations": [{"kind": "goals", "name": "café"}]}
    (tmp_path / "idle.json").write_text(json.dumps(scene))
    command = ["sh", "-c", f'"$0" -m unisim_ros.cli {words}', sys.executable]
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert re.fullmatch(out, done.stdout) and re.fullmatch(err, done.stderr)
    if "--record" in words:
        assert main(["replay", str(tmp_path / "run"), "--strict"]) == 0


def test_no_earlier_pass_outlives_a_mistyped_option(tmp_path):
    Verdict(()).write_junit(tmp_path / "report.xml")
    with pytest.raises(SystemExit, match="2"):
        main(["run", "sample", "--stepz", "1", "--junit", str(tmp_path / "report.xml")])
    assert not Verdict.read_junit(tmp_path / "report.xml").passed


@pytest.mark.parametrize("module", COMMANDS, ids=lambda module: module.__name__)
def test_the_manual_has_every_command_and_option(module):
    parser = argparse.ArgumentParser(add_help=False)
    module.add_arguments(parser)
    manual = page_text("cli.md")
    section = manual.split(f"## unisim {module.__name__.rpartition('.')[2]}\n")[1].split("\n## ")[0]
    shared, planners = manual.split("\n## ")[1].split("\n### ")
    name = f"`{module.__name__.rpartition('.')[2]}`"
    inherited = planners if name in planners else ""
    for row, commands in re.findall(r"(?m)^\| (`--.*?) \| (.*?) \|", shared):
        if (name in commands) != commands.startswith("all but"):
            inherited += row
    options = re.findall(r"(?m)^  (?:-\w.*?, )?(--[a-z-]+)", parser.format_help())
    assert [option for option in options if f"`{option}" not in section + inherited] == []
    assert set(re.findall(r"`(--[a-z-]+)", inherited)) <= set(options)

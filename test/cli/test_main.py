import argparse
import json
import os
import re
import subprocess
import sys

import pytest

from test.manual import page_text
from unisim_ros.cli.main import COMMANDS, main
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


@pytest.mark.parametrize("module", COMMANDS, ids=lambda module: module.__name__)
def test_the_manual_has_every_command_and_option(module):
    parser = argparse.ArgumentParser(add_help=False)
    module.add_arguments(parser)
    manual = page_text("cli.md")
    section = manual.split(f"## unisim {module.__name__.rpartition('.')[2]}\n")[1].split("\n## ")[0]
    options = re.findall(r"--[a-z-]+", parser.format_usage())
    assert [option for option in options if f"`{option}" not in section] == []

"""The pages on gradients and environments show what the code does."""

import dataclasses
import re

import pytest

from test.engine.test_manual import DOCS
from test.engine.test_manual import test_examples_print_what_the_page_shows as check_examples


def test_the_examples_of_gradients_print_what_the_page_shows(capsys):
    check_examples("gradients.md", capsys)


@pytest.mark.filterwarnings("error")
def test_the_examples_of_environments_print_what_the_page_shows(capsys):
    pytest.importorskip("pettingzoo")
    check_examples("environments.md", capsys)


@pytest.mark.parametrize("name", ["ReachGoal", "Race"])
def test_the_tables_give_each_tasks_defaults(name):
    task = getattr(pytest.importorskip("unisim_ros.learning.environments"), name)()
    table = (
        (DOCS / "environments.md").read_text("utf-8").split(f"`{name}(...)`")[1].split("\n\n")[0]
    )
    listed = {}
    for names, defaults in re.findall(r"^\| (`.*?) \| (.*?) \|", table, re.MULTILINE):
        listed |= dict(zip(re.findall(r"\w+", names), map(float, defaults.split(","))))
    assert listed == dataclasses.asdict(task)

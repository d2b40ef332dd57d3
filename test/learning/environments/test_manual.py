"""The page on environments gives the defaults that the code has."""

import dataclasses
import re

import pytest

from test.manual import page_text


@pytest.mark.parametrize("name", ["ReachGoal", "Race"])
def test_the_tables_give_each_tasks_defaults(name):
    pytest.importorskip("gymnasium")
    task = getattr(pytest.importorskip("unisim_ros.learning.environments"), name)()
    table = page_text("environments.md").split(f"`{name}(...)`")[1].split("\n\n")[0]
    listed = {}
    for names, defaults in re.findall(r"^\| (`.*?) \| (.*?) \|", table, re.MULTILINE):
        listed |= dict(zip(re.findall(r"\w+", names), map(float, defaults.split(","))))
    assert listed == dataclasses.asdict(task)

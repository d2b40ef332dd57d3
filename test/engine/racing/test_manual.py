"""The racing page's example prints what the page shows, and its tables are the keys."""

import pytest

from test.engine import test_manual
from test.scenario.test_reference import first_table, row
from unisim_ros.scenario.keys import keys_of
from unisim_ros.scenario.racing import Race, Terrain


def test_the_example_prints_what_the_page_shows(capsys):
    test_manual.test_examples_print_what_the_page_shows("racing.md", capsys)


@pytest.mark.parametrize("section", [Race, Terrain])
def test_a_table_has_a_row_for_each_key(section):
    rows = [row(*entry) for entry in keys_of(section).items()]
    assert first_table("racing.md", section.__name__) == rows

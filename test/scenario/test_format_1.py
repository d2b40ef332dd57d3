"""Each line of format_1.jsonl is a scenario as release 0.1.0 stored it. It is never rewritten."""

import json
from pathlib import Path

import pytest

from unisim_ros import Scenario
from unisim_ros.scenario.format_1 import as_format_1

STORED = Path(__file__).with_name("format_1.jsonl").read_text().splitlines()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("text", STORED, ids=range(len(STORED)))
def test_a_stored_scenario_has_the_very_text_that_its_sweep_took_the_digest_of(text):
    assert json.dumps(as_format_1(Scenario.from_dict(json.loads(text)).to_dict())) == text

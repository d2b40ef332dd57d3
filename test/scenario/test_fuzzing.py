import pytest

from test.scenario.fuzzing import cases, fuzz

CASES = cases()
ROUNDS = 150


@pytest.mark.parametrize("kind", CASES)
def test_a_damaged_file_gives_a_sound_scenario_or_a_clear_error(tmp_path, kind):
    assert 0 < fuzz(CASES[kind], tmp_path, ROUNDS, seed=0) < ROUNDS

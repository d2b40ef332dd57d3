import random

import pytest

from unisim_ros.learning.shrink.search import next_trials


def removable(items, can_remove, at_once=1):
    answers, found = [], []
    while trials := next_trials(items, answers, at_once):
        for trial in trials:
            answers.append(can_remove(trial))
            if answers[-1]:
                found = trial
                break
    return found


def test_it_finds_the_needed_few_among_many_in_few_trials():
    needed, trials = set(random.Random(0).sample(range(1000), 3)), []

    def can_remove(items):
        trials.append(items)
        return needed.isdisjoint(items)

    assert set(range(1000)) - set(removable(range(1000), can_remove)) == needed
    assert len(trials) < 70


def test_an_item_goes_once_what_needed_it_has_gone():
    def can_remove(items):
        return "robot" not in items and ("walker" not in items or "trigger" in items)

    assert removable(["walker", "robot", "trigger"], can_remove) == ["walker", "trigger"]


@pytest.mark.parametrize("seed", range(20))
def test_looking_ahead_changes_no_trial(seed):
    def trials(at_once):
        chance, asked = random.Random(seed), []
        removable(range(12), lambda t: asked.append(t) or chance.random() < 0.3, at_once)
        return asked

    assert trials(2) == trials(5) == trials(1) != []

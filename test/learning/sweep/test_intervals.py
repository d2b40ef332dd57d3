import numpy as np
import pytest

from unisim_ros.learning.sweep.intervals import mean, rate

stats = pytest.importorskip("scipy.stats")


@pytest.mark.parametrize(("hits", "trials"), [(0, 1), (0, 100), (3, 20), (20, 20), (517, 10_000)])
def test_a_rate_has_scipys_wilson_interval(hits, trials):
    low, high = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    assert rate(hits, trials) == pytest.approx((hits / trials, low, high), abs=1e-12)


@pytest.mark.parametrize("count", [2, 3, 4, 9, 100, 2001])
def test_a_mean_has_scipys_t_interval(count):
    samples = np.random.default_rng(count).normal(100, 2, count)
    low, high = stats.t.interval(0.95, count - 1, samples.mean(), stats.sem(samples))
    assert mean(samples.tolist()) == pytest.approx((samples.mean(), low, high), rel=1e-9)


def test_too_few_runs_give_no_interval_and_none_leaves_the_possible_values():
    assert rate(0, 0) == mean([]) == (None, None, None)
    assert mean([3]) == (3, None, None)
    assert mean([1, 2], least=1, most=4) == (1.5, 1, 4)

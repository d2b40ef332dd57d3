from test.manual import page_text
from unisim_ros.learning.sweep import grid, sweep
from unisim_ros.learning.sweep.intervals import rate


def test_the_page_has_the_limits_and_intervals_right():
    page = " ".join(page_text("sweeps.md").split())
    assert f"at most {grid.MAX_POINTS:,} points and {sweep.MAX_RUNS:,} runs" in page
    assert f"100 runs shows only that the rate is below {rate(0, 100).high:.1%}" in page
    assert f"takes {next(n for n in range(1, 999) if rate(0, n).high < 0.01)} runs" in page

import pytest

from test.recording.runs import HEAD_ON, record

pytestmark = pytest.mark.ros


@pytest.fixture
def bag(tmp_path):
    record(tmp_path / "my run", HEAD_ON, 30)
    return tmp_path / "my run"


def test_a_replay_without_rviz_ends_by_itself(launch, bag):
    launched = launch("replay.launch.py", bag=bag, speed=0, start=1, rviz="false")
    assert launched.wait() == 0
    assert "The replay has ended at step 30: identical." in launched.log


def test_rviz_shows_the_recordings_first_agent_and_keeps_its_end(launch, probe, bag):
    report = probe("rviz2", "rviz2")
    launched = launch("replay.launch.py", bag=bag, speed=0)
    assert "east/scan" in str(report(launched, "/rviz2"))
    launched.wait_for_log("The replay has ended")
    assert launched.process.poll() is None


def test_time_waits_for_the_planner_of_a_live_agent(launch, bag):
    launched = launch("replay.launch.py", bag=bag, live="west", rviz="false", wait_timeout=0.1)
    assert launched.wait() == 1
    assert "a publisher of /west/cmd_vel" in launched.log

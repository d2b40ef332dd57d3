"""A playback shows what a replay simulates."""

import numpy as np
import pytest

from test.recording.runs import MIXED, every_input, simulate
from unisim_ros.engine import StepResult
from unisim_ros.recording import Recorder, Replay
from unisim_ros.recording.playback import Playback

DRONES = {**MIXED, "crowds": [{"count": 4, "model": "drone", "z": 2, "area": [-2, -2, 2, 2]}]}


def seen(sim, result: StepResult):
    return {
        "clocks": (sim.steps, sim.ticks, sim.collision_count),
        "names": sim.agents.names,
        "state": vars(sim.state),
        "clearance": sim.clearance(3),
        "events": (result.collisions.tolist(), result.events.tolist()),
    }


@pytest.mark.parametrize(("scenario", "worlds"), [(MIXED, None), (DRONES, None), (MIXED, 3)])
def test_every_step_is_shown_as_it_was(tmp_path, scenario, worlds):
    sim, lived = simulate(scenario, worlds=worlds), []
    sim.step_listeners.append(lambda result: lived.append(seen(sim, result)))
    with Recorder(sim, tmp_path / "run"):
        every_input(sim, lambda: sim.step(7))
    playback = Playback(tmp_path / "run")
    np.testing.assert_equal([seen(playback.sim, result) for result in playback], lived)
    assert playback.identical is None

    late, replay = (kind(tmp_path / "run", start=0.5) for kind in (Playback, Replay))
    np.testing.assert_equal(vars(late.sim.state), vars(replay.sim.state))

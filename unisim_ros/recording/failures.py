"""The test cases that any run can fail, whatever its scenario expects.

A recording stores the name of the one that cut it short, so these texts must not change.
"""

from __future__ import annotations

from unisim_ros.engine import Simulation, StepRefused

NO_ERROR = "the run has no error"
WHOLE = "the recording is whole"
ENDS_WELL = "the run ends well"
LASTS = "the run lasts its duration"
NO_CRASH = "no program crashes"
NO_HANG = "every program goes idle"


def stop_message(sim: Simulation, refusal: StepRefused) -> str:
    return f"stopped after {sim.steps:,} steps: {refusal}"

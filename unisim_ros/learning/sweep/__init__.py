"""Many runs of one scenario, over seeds and a grid of its keys, on one machine or on a cluster."""

from unisim_ros.learning.sweep.errors import SweepError
from unisim_ros.learning.sweep.report import Report
from unisim_ros.learning.sweep.runs import Run
from unisim_ros.learning.sweep.sweep import Sweep

__all__ = ["Report", "Run", "Sweep", "SweepError"]

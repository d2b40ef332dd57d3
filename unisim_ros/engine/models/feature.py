"""Motion models beyond the plain unicycle."""

from unisim_ros.engine.feature import Feature


class Motion(Feature):
    group = "motion"

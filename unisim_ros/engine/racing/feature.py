"""Vehicle dynamics and races."""

from unisim_ros.engine.feature import Feature


class Race(Feature):
    group = "race"

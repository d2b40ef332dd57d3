"""Lanes, tracks and routes."""

from unisim_ros.engine.feature import Feature


class Road(Feature):
    group = "road"

"""Where a scenario's agents start, and the goals that their crowds give them."""

from unisim_ros.engine.placement.fleet import Fleet, Names, place

__all__ = ["Fleet", "Names", "place"]

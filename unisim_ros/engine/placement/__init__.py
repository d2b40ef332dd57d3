"""Where a scenario's agents start, and the goals that their crowds give them."""

from unisim_ros.engine.placement.fleet import Fleet, Names, place
from unisim_ros.engine.placement.lines import posed, varies

__all__ = ["Fleet", "Names", "place", "posed", "varies"]

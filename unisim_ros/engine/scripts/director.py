"""Runs a simulation's triggers and plugins."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unisim_ros.engine.results import StepResult
from unisim_ros.engine.world import World

if TYPE_CHECKING:
    from unisim_ros.engine.simulation import Simulation


class Director:
    def __init__(self, sim: Simulation, world: World) -> None:
        self._sim, self._world = sim, world

    def steps_to_wait(self) -> int | None:
        """How many steps may be taken before it is called again; None: any number."""
        return None

    def before_steps(self) -> None:
        """May apply inputs."""

    def after_steps(self, result: StepResult) -> None:
        """May apply inputs. The simulation's listeners have been told of these steps."""

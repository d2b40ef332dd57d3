"""A run of steps, and the host's work before it: late commands, tasks, doors and features."""

from __future__ import annotations

from unisim_ros.engine.device.buffers import TooManyContacts
from unisim_ros.engine.doors.handlers import close_waiting_doors
from unisim_ros.engine.results import EventPart
from unisim_ros.engine.tasks.dispatcher import Dispatcher
from unisim_ros.engine.world import late_commands
from unisim_ros.engine.world.world import World


class StepLoop:
    """A small fleet's step takes as long as a few dozen Python calls, so it makes none in vain."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.dispatcher = Dispatcher(world)
        self._has_doors = bool(world.scene.scenario.doors)
        self.began_at = 0  # the age at which the last run began

    def run(self, most: int, wait: bool) -> list[EventPart]:
        """Does what is due, and takes from one step to `most`, until the host is needed again.

        Returns their events. After `TooManyContacts`, those of the whole steps are still to take.
        """
        world = self._world
        if len(world.lists["late_commands"]):
            most = min(most, late_commands.deliver(world))
        if "task" in world.agents.groups:
            most = min(most, self.dispatcher.act())
        if self._has_doors and close_waiting_doors(world):
            most = 1
        for feature in world.preparing:
            feature.before_steps(world)
        stepper = world.stepper
        self.began_at = age = stepper.age
        try:
            stepper.advance(most, wait)
            while stepper.age == age and most > 0:  # a buffer has grown
                stepper.advance(most, wait)
        except TooManyContacts:
            world.accelerations.step_refused()
            raise
        except BaseException:
            world.take_events(age)  # so that the counts stay true
            raise
        return world.take_events(age)

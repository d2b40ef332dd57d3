"""The topics that describe the whole fleet."""

from __future__ import annotations

from geometry_msgs.msg import PoseArray

from unisim_ros.msg import (
    CollisionArray,
    EventArray,
    FleetCommand,
    FleetInfo,
    FleetProximity,
    FleetState,
)
from unisim_ros.ros.endpoints import Outlet, fleet_depth, latched, reliable
from unisim_ros.ros.world import Moment, Part, World
from unisim_ros.wire import messages

EVENT_DEPTH = 1000


class EventTopics(Part):
    """Collisions and other events, once each."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._collisions = Outlet(world, CollisionArray, "unisim/collisions", latched(EVENT_DEPTH))
        self._events = Outlet(world, EventArray, "unisim/events", reliable(EVENT_DEPTH))
        self._collision_sequence = self._event_sequence = 0

    def publish(self, moment: Moment) -> None:
        if moment.result is None:
            return
        sim, resets = moment.sim, self._world.resets
        collisions, events = moment.result.collisions, moment.result.events
        if len(collisions):  # read or not: a reader that comes later gets the history
            self._collision_sequence += 1
            self._collisions.publish(
                messages.collision_array(sim, collisions, self._collision_sequence, resets)
            )
        if len(events):
            self._event_sequence += 1
            if self._events.readers():
                self._events.publish(
                    messages.event_array(sim, events, self._event_sequence, resets)
                )


class FleetTopics(Part):
    """Who is there, and one message per step for each view of them."""

    def __init__(self, world: World) -> None:
        self._world = world
        qos = reliable(fleet_depth(world))
        self._info = Outlet(world, FleetInfo, "unisim/agents", latched())
        self._poses = Outlet(world, PoseArray, "unisim/poses", qos)
        self._proximity = Outlet(world, FleetProximity, "unisim/proximity", qos)
        self._suggestions = Outlet(world, FleetCommand, "unisim/suggested_velocities", qos)
        self._state = Outlet(world, FleetState, "unisim/state", qos)
        self._info_is_stale, self._info_was_sent = True, False

    def agents_changed(self) -> None:
        self._info_is_stale = True
        self.tick(0.0)

    def tick(self, now: float) -> None:
        # It takes Python per agent, so it waits for a reader. That reader must not find an
        # older message latched, so from the first one on it is always kept up to date.
        if self._info_is_stale and (self._info_was_sent or self._info.readers()):
            self._info.publish(messages.fleet_info(self._world.sim))
            self._info_is_stale, self._info_was_sent = False, True

    def publish(self, moment: Moment) -> None:
        sim = moment.sim
        if self._poses.due(moment):
            self._poses.publish(messages.pose_array(sim))
        if self._proximity.due(moment):
            self._proximity.publish(messages.fleet_proximity(sim))
        if self._suggestions.due(moment):
            self._suggestions.publish(messages.fleet_command(sim, moment.suggestions))
        if self._state.due(moment):
            self._state.publish(messages.fleet_state(sim, self._world.resets))

"""The services that work doors, traffic and races. Each applies an input, so it is recorded."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from std_srvs.srv import SetBool

from unisim_ros import srv
from unisim_ros.engine.doors.inputs import SetDoor
from unisim_ros.engine.inputs import Input
from unisim_ros.engine.racing.inputs import Obstacle, PitStop, Rain
from unisim_ros.engine.roads.inputs import Brake, ChangeLane, SetSpeed
from unisim_ros.ros.runtime.component import Component
from unisim_ros.ros.runtime.context import NodeContext

# A request has the fields of its input, with an agent's name in place of its id.
SERVICES: dict[str, tuple[type, Callable[..., Input]]] = {
    "change_lane": (srv.ChangeLane, ChangeLane),
    "set_speed": (srv.SetSpeed, SetSpeed),
    "brake": (srv.Brake, Brake),
    "set_rain": (srv.SetRain, Rain),
    "add_obstacle": (srv.AddObstacle, Obstacle),
    "pit_stop": (srv.PitStop, PitStop),
}


def _set_door(door: str, data: bool) -> Input:
    return SetDoor(door, data)


class InterventionServices(Component):
    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        for name, (kind, change) in SERVICES.items():
            ctx.services.advertise(kind, name, partial(self._serve, change))
        for door in ctx.sim.scenario.doors:
            serve = partial(self._serve, partial(_set_door, door.name))
            ctx.services.advertise(SetBool, f"doors/{door.name}/set_open", serve)

    def _serve(self, change: Callable[..., Input], request: Any, response: Any) -> Any:
        fields = {name: getattr(request, name) for name in request.get_fields_and_field_types()}
        try:
            if "name" in fields:
                fields["id"] = self._ctx.sim.agents.id_of(fields.pop("name"))
            spawned = self._ctx.apply(change(**fields))
            if change is Obstacle:
                response.name = self._ctx.sim.agents.name_of(spawned)
            response.success = True
        except ValueError as error:
            response.message = str(error)
        return response

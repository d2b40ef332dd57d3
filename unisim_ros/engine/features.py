"""The engine's optional features, its sensors, and all inputs with their handlers.

Nothing registers itself on import: a feature or an input exists once it has a line here.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from unisim_ros.engine import inputs
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.doors.handlers import apply_set_door
from unisim_ros.engine.doors.inputs import SetDoor
from unisim_ros.engine.faults import handlers as fault_handlers
from unisim_ros.engine.faults import inputs as fault_inputs
from unisim_ros.engine.faults.feature import Slip
from unisim_ros.engine.fleet.feature import Fleet
from unisim_ros.engine.models.feature import Motion
from unisim_ros.engine.planning.feature import Waypoints
from unisim_ros.engine.progress.feature import Progress
from unisim_ros.engine.racing import handlers as race_handlers
from unisim_ros.engine.racing import inputs as race_inputs
from unisim_ros.engine.racing.feature import Race
from unisim_ros.engine.roads import handlers as road_handlers
from unisim_ros.engine.roads import inputs as road_inputs
from unisim_ros.engine.roads.feature import Road
from unisim_ros.engine.scripts import handlers as script_handlers
from unisim_ros.engine.scripts import inputs as script_inputs
from unisim_ros.engine.sensors.sensor import Sensor
from unisim_ros.engine.tasks import handlers as task_handlers
from unisim_ros.engine.tasks.feature import Task
from unisim_ros.engine.wheels.feature import Wheels
from unisim_ros.engine.world import handlers as core_handlers
from unisim_ros.engine.world.feature import parameter_columns
from unisim_ros.engine.world.world import World
from unisim_ros.scenario.schema.agents import SENSOR_KEYS

# In the order in which they act.
FEATURES = (Motion(), Road(), Race(), Wheels(), Slip(), Task(), Progress(), Waypoints(), Fleet())

# By their key in a scenario. The schema lists the keys, so a new sensor needs no line here.
SENSORS: dict[str, type[Sensor]] = {
    key: import_module(f"unisim_ros.engine.sensors.{key}").SENSOR for key in SENSOR_KEYS
}

# A handler checks the whole input before it changes anything. It returns any new agent's id.
HANDLERS: dict[type, Callable[[Any, World], int | None]] = {
    inputs.Command: core_handlers.apply_command,
    inputs.Act: core_handlers.apply_act,
    inputs.Desire: core_handlers.apply_desire,
    inputs.Goal: task_handlers.apply_goal,
    inputs.ClearGoal: task_handlers.apply_goal,
    inputs.Spawn: core_handlers.apply_spawn,
    inputs.Delete: core_handlers.apply_delete,
    inputs.Teleport: core_handlers.apply_teleport,
    inputs.SetDriver: core_handlers.apply_set_driver,
    inputs.SetParameter: core_handlers.apply_set_parameter,
    inputs.SetTimeout: core_handlers.apply_set_timeout,
    inputs.Reset: core_handlers.apply_reset,
    inputs.ResetWorlds: core_handlers.apply_reset_worlds,
    inputs.Restore: core_handlers.apply_restore,
    SetDoor: apply_set_door,
    road_inputs.ChangeLane: road_handlers.apply_change_lane,
    road_inputs.SetSpeed: road_handlers.apply_set_speed,
    road_inputs.Brake: road_handlers.apply_brake,
    race_inputs.Rain: race_handlers.apply_rain,
    race_inputs.Obstacle: race_handlers.apply_obstacle,
    race_inputs.PitStop: race_handlers.apply_pit_stop,
    fault_inputs.DropSensor: fault_handlers.apply_drop_sensor,
    fault_inputs.DelaySensor: fault_handlers.apply_delay_sensor,
    fault_inputs.SlipWheels: fault_handlers.apply_slip_wheels,
    fault_inputs.DelayCommands: fault_handlers.apply_delay_commands,
    fault_inputs.ClearFaults: fault_handlers.apply_clear_faults,
    script_inputs.Tally: script_handlers.apply_tally,
    script_inputs.Cue: script_handlers.apply_cue,
    script_inputs.Rearm: script_handlers.apply_rearm,
    script_inputs.Fire: script_handlers.apply_fire,
    script_inputs.ActionRefusal: script_handlers.apply_action_refusal,
    script_inputs.Steer: script_handlers.apply_steer,
    script_inputs.PluginFailure: script_handlers.apply_plugin_failure,
}

INPUT_TYPES = tuple(HANDLERS)
PARAMETER_KEYS = tuple(parameter_columns(FEATURES))  # the keys that `SetParameter` takes


def apply_input(change: inputs.Input, world: World) -> int | None:
    for kind in type(change).__mro__:
        if handler := HANDLERS.get(kind):
            return handler(change, world)
    raise InputError(f"{change!r} is not an input")

"""The keys of an action, which is an entry of a trigger's `do`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from unisim_ros.backends.models import capabilities
from unisim_ros.scenario.parsing.errors import Fault, inside, quoted
from unisim_ros.scenario.parsing.keys import (
    Deferred,
    as_mapping,
    key,
    keys_of,
    read_keys,
    write_keys,
)
from unisim_ros.scenario.parsing.names import AgentName, TopicName
from unisim_ros.scenario.parsing.values import (
    ANY_NUMBER,
    NOT_NEGATIVE,
    POINT,
    POSITIVE,
    Choice,
    Flag,
    Number,
)
from unisim_ros.scenario.schema.agents import SENSOR_KEYS, AgentSpec, read_agent

MAX_DELAY = 60  # s, which bounds the messages and commands that are held back
_KEYS_OF_FAULT = {
    "drop_sensor": (("sensor",), ("agent", "seconds")),
    "delay_sensor": (("sensor", "delay"), ("agent", "seconds")),
    "slip_wheels": (("slip",), ("agent", "seconds")),
    "delay_commands": (("delay",), ("agent", "seconds")),
    "clear_faults": ((), ("agent", "sensor")),
}
FAULTS = tuple(_KEYS_OF_FAULT)

# For each action, the keys that it needs and those that it may have.
_KEYS_OF_ACTION = {
    "change_lane": (("direction",), ("agent", "force")),
    "set_speed": (("speed",), ("agent",)),
    "brake": (("deceleration",), ("agent", "speed")),
    "command": (("speed",), ("agent", "omega")),
    "goal": (("at",), ("agent",)),
    "teleport": (("at",), ("agent", "theta", "speed")),
    "spawn": (("agent",), ()),
    "delete": ((), ("agent",)),
    "rain": (("intensity",), ()),
    "obstacle": ((), ("at", "lap_share", "offset", "radius")),
    "pit_stop": (("seconds",), ("agent",)),
    "open_door": (("door",), ()),
    "close_door": (("door",), ()),
    **_KEYS_OF_FAULT,
}


class _Agent(Deferred):
    def write(self, value: Any) -> Any:
        return value if isinstance(value, str) else value.to_dict()


@dataclass(frozen=True)
class Action:
    """Other actions' keys are None."""

    action: str = key(Choice(*_KEYS_OF_ACTION), "command", "The kind of action.", "required")
    agent: str | AgentSpec | None = key(
        _Agent("name; `spawn`: mapping"),
        None,
        "The agent to act on.",
        "the one that met the condition",
    )
    direction: str | None = key(Choice("left", "right"), None, "The side of the new lane.")
    force: bool | None = key(
        Flag(), None, "Changes lane without waiting for a safe gap.", "`false`"
    )
    speed: float | None = key(ANY_NUMBER, None, "Speed, m/s.", "0")
    omega: float | None = key(ANY_NUMBER, None, "Turn rate, rad/s.", "0")
    deceleration: float | None = key(POSITIVE, None, "Deceleration, m/s^2.")
    at: tuple[float, float] | None = key(POINT, None, "Position, m.")
    theta: float | None = key(ANY_NUMBER, None, "Heading, rad.", "0")
    lap_share: float | None = key(
        Number(0, 1), None, "Position on the track, as a fraction of a lap from the start line."
    )
    offset: float | None = key(
        ANY_NUMBER, None, "Offset to the left of the track's centre line, m.", "0"
    )
    radius: float | None = key(
        POSITIVE, None, "The obstacle's radius, m.", "1, less on a small-scale track"
    )
    intensity: float | None = key(Number(0, 1), None, "Intensity of the rain; 0 ends it.")
    seconds: float | None = key(POSITIVE, None, "Duration of the pit stop or the fault, s.")
    door: str | None = key(AgentName(), None, "The name of a door.")
    sensor: str | None = key(TopicName(), None, "The topic of a lidar, an IMU or the odometry.")
    delay: float | None = key(Number(0, MAX_DELAY), None, "How late each message comes, s.")
    slip: float | None = key(Number(0, 1), None, "The share of the wheels' motion that is lost.")

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in write_keys(self).items() if value is not None}

    @property
    def takes_agent(self) -> bool:
        """Whether it is done to an agent that is there already."""
        return "agent" in _KEYS_OF_ACTION[self.action][1]


def sensor_topics(agent: AgentSpec) -> list[str]:
    """The names by which a fault can choose among this agent's sensors."""
    mounted = [sensor.name for kind in SENSOR_KEYS for sensor in agent.sensors(kind)]
    return [agent.odometry.name, *mounted]


def lacks_sensor(agent: AgentSpec, topic: Any) -> str:
    """What to say after the agent's name unless it has that sensor, and "" if it has."""
    topics = sensor_topics(agent)
    if isinstance(topic, str) and topic in topics:
        return ""
    return f"has no sensor with the topic {quoted(str(topic))}; it has {', '.join(topics)}"


def lacks_wheels(agent: AgentSpec) -> str:
    """What to say after the agent's name unless its wheels can slip, and "" if they can."""
    if capabilities(agent.model).flies:
        return "flies, and has no wheels that could slip"
    if agent.dynamics is not None:
        return "has dynamics, whose tyres slip by themselves; lower its grip with terrain or rain"
    return ""


def read_action(value: Any, defaults: Mapping[str, Any]) -> Action:
    if "action" not in as_mapping(value):
        if word := next((word for word in _KEYS_OF_ACTION if word in value), None):
            raise Fault(f"has {quoted(word)} as a key; write it as {{action: {word}, ...}}")
        raise Fault(f'needs an "action": {", ".join(_KEYS_OF_ACTION)}')
    given = {n: v for n, v in read_keys(keys_of(Action), value).items() if v is not None}
    kind = given["action"]
    needed, allowed = _KEYS_OF_ACTION[kind]
    for name in given:
        if name not in ("action", *needed, *allowed):
            cause = f"is not for {kind}, which takes {', '.join((*needed, *allowed))}"
            raise Fault(cause).under(value, name)
    for name in needed:
        if name not in given:
            raise Fault(f"needs {quoted(name)} for {kind}")
    if "agent" in given:
        with inside(value, "agent"):
            agent = given["agent"]
            given["agent"] = (
                read_agent(agent, defaults) if kind == "spawn" else AgentName().read(agent)
            )
    if kind in ("set_speed", "brake") and "speed" in given:
        with inside(value, "speed"):
            NOT_NEGATIVE.read(given["speed"])
    if kind == "obstacle" and ("at" in given) == ("lap_share" in given):
        raise Fault('needs either "at" or "lap_share" for obstacle')
    if "offset" in given and "lap_share" not in given:
        raise Fault('goes with "lap_share"').under(value, "offset")
    return Action(**given)

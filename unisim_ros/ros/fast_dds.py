"""When Fast DDS asks readers what they have missed, which ROS's QoS cannot say.

By default, a heartbeat to all readers follows each message while one of them is behind. A reader
that is full asks for hundreds of messages again and again, and each of their heartbeats creates and
removes the shared memory of every client that has died. All the while, no topic can be made or
removed, so a spawn holds up the steps for seconds.

ROS gives a publisher the XML profile that has its topic's full name. Names are known only once the
node exists, and by then Fast DDS has read its profile file, so these go to its factory directly.
"""

from __future__ import annotations

import ctypes
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rclpy.node import Node

USER_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
USER_FILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")

_FACTORY = "_ZN8eprosima7fastdds3dds24DomainParticipantFactory"
_TAGS = {  # Fast DDS 3 renamed its library and its tags
    "fastdds": ("heartbeat_period", "nack_supression_duration"),
    "fastrtps": ("heartbeatPeriod", "nackSupressionDuration"),
}


@dataclass(frozen=True)
class Timing:
    piggyback: bool  # whether heartbeats also follow messages
    heartbeat_ms: int  # between heartbeats, while something is not acknowledged
    grace_ms: int  # for which a message counts as on its way, and is not sent again


# The largest messages overflow the shared memory, so what is lost must be asked for soon.
FLEET = Timing(piggyback=False, heartbeat_ms=25, grace_ms=0)
# There may be thousands of these. Their history is short, so grace is enough to stop a flood. With
# more, it would ignore a new reader's request for the first message, which comes after 70 ms.
AGENT = Timing(piggyback=True, heartbeat_ms=3000, grace_ms=50)


class Profiles:
    """Those of the Fast DDS that this process has loaded."""

    def __init__(self, path: str, tags: tuple[str, str]) -> None:
        library = ctypes.CDLL(path)
        instance = library[f"{_FACTORY}12get_instanceEv"]
        instance.restype = ctypes.c_void_p
        self._factory = ctypes.c_void_p(instance())
        self._load = library[f"{_FACTORY}24load_XML_profiles_stringEPKcm"]
        self._tags = tags
        self.accepted: dict[str, bool] = {}  # by name; one can be neither replaced nor removed

    def add(self, name: str, elements: str, default: bool = False) -> None:
        """ROS allows nothing in a name that XML would have to escape."""
        if name in self.accepted:
            return
        attributes = f'profile_name="{name}"' + ' is_default_profile="true"' * default
        xml = f"<profiles><data_writer {attributes}>{elements}</data_writer></profiles>".encode()
        self.accepted[name] = self._load(self._factory, xml, ctypes.c_size_t(len(xml))) == 0

    def elements(self, timing: Timing) -> str:
        times = "".join(
            f"<{tag}><sec>{ms // 1000}</sec><nanosec>{ms % 1000 * 10**6}</nanosec></{tag}>"
            for tag, ms in zip(self._tags, (timing.heartbeat_ms, timing.grace_ms), strict=True)
        )
        disabled = str(not timing.piggyback).lower()
        qos = f"<disable_heartbeat_piggyback>{disabled}</disable_heartbeat_piggyback>"
        return f"<qos>{qos}</qos><times>{times}</times>"


def _sets_up_publishers(path: str) -> bool:
    try:
        return bool(re.search(rb"<(data_writer|publisher)\b", Path(path).read_bytes()))
    except OSError:
        return False


@cache
def profiles() -> Profiles | None:
    """After `rclpy.init`. None under another middleware, and where the user has their own."""
    if any(map(_sets_up_publishers, [*filter(None, map(os.getenv, USER_VARIABLES)), *USER_FILES])):
        return None
    try:
        loaded = Path("/proc/self/maps").read_text(errors="surrogateescape")
        found = re.search(r"/.*/lib(fastdds|fastrtps)\b[^/\n]*\.so[.\d]*$", loaded, re.MULTILINE)
        return Profiles(found[0], _TAGS[found[1]]) if found else None
    except (OSError, AttributeError):
        return None


def time_agent_topics() -> None:
    """Before the first node. It is the default, since each name would hold on to 9 KB for good."""
    if known := profiles():
        known.add("unisim", known.elements(AGENT), default=True)
        for name in ("service", "ros_discovery_info"):  # replies and the graph keep the usual
            known.add(name, "")


def time_fleet_topic(node: Node, topic: str) -> None:
    """Before its publisher."""
    if known := profiles():
        known.add(node.resolve_topic_name(topic), known.elements(FLEET))

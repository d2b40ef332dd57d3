"""When Fast DDS asks readers what they have missed, which ROS's QoS cannot say.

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

_FACTORY = "_ZN8eprosima7fastdds3dds24DomainParticipantFactory"
_USER_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_USER_FILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
_TAGS = {  # Fast DDS 3 renamed its library and its tags
    "fastdds": ("heartbeat_period", "nack_supression_duration"),
    "fastrtps": ("heartbeatPeriod", "nackSupressionDuration"),
}


@dataclass(frozen=True)
class Timing:
    """By default, a heartbeat to all readers follows each message while one of them is behind.

    A reader that is full asks for hundreds of messages again and again, and each of their
    heartbeats creates and removes the shared memory of every client that has died. All the while,
    no topic can be made or removed. Either `piggyback` or `grace_ms` must stop that.
    """

    piggyback: bool  # whether heartbeats also follow messages
    heartbeat_ms: int  # between heartbeats, while something is not acknowledged
    grace_ms: int  # for which a message counts as on its way, and is not sent again


# The largest messages overflow the shared memory, so what is lost must be asked for soon.
FLEET = Timing(piggyback=False, heartbeat_ms=25, grace_ms=0)
# There may be thousands of these, and without grace each message wakes a thread.
AGENT = Timing(piggyback=True, heartbeat_ms=1000, grace_ms=200)


class Profiles:
    """Those of the Fast DDS that this process has loaded."""

    def __init__(self, path: str, tags: tuple[str, str]) -> None:
        library = ctypes.CDLL(path)
        instance = library[f"{_FACTORY}12get_instanceEv"]
        instance.restype = ctypes.c_void_p
        self._factory = ctypes.c_void_p(instance())
        self._load = library[f"{_FACTORY}24load_XML_profiles_stringEPKcm"]
        self._tags = tags
        self._topics: set[str] = set()  # a profile can be neither replaced nor removed

    def add(self, topic: str, timing: Timing) -> None:
        if topic in self._topics:
            return
        self._topics.add(topic)
        times = "".join(
            f"<{tag}><sec>{ms // 1000}</sec><nanosec>{ms % 1000 * 10**6}</nanosec></{tag}>"
            for tag, ms in zip(self._tags, (timing.heartbeat_ms, timing.grace_ms), strict=True)
        )
        disabled = str(not timing.piggyback).lower()
        xml = (  # ROS allows nothing in a name that XML would need to escape
            f'<profiles><data_writer profile_name="{topic}">'
            f"<qos><disable_heartbeat_piggyback>{disabled}</disable_heartbeat_piggyback></qos>"
            f"<times>{times}</times></data_writer></profiles>"
        ).encode()
        self._load(self._factory, xml, ctypes.c_size_t(len(xml)))


@cache
def profiles() -> Profiles | None:
    """None under another middleware, and where the user has profiles of their own."""
    if any(map(os.getenv, _USER_VARIABLES)) or any(map(os.path.exists, _USER_FILES)):
        return None
    try:
        loaded = Path("/proc/self/maps").read_text(errors="surrogateescape")
        found = re.search(r"/.*/lib(fastdds|fastrtps)\b[^/\n]*\.so[.\d]*$", loaded, re.MULTILINE)
        return Profiles(found[0], _TAGS[found[1]]) if found else None
    except (OSError, AttributeError):
        return None


def set_timing(node: Node, topic: str, timing: Timing) -> None:
    """For the publishers of `topic` that are yet to be made."""
    if known := profiles():
        known.add(node.resolve_topic_name(topic), timing)

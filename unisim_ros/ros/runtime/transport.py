"""Starts the node on a Fast DDS profile that suits its fleet. Other middleware is left as it is.

transport.xml is the profile, and gives the reasons for it.
"""

from __future__ import annotations

import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from string import Template
from typing import TypeVar
from xml.sax.saxutils import escape

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import get_rmw_implementation_identifier

from unisim_ros.ros.runtime.environment import variables_set
from unisim_ros.scenario import Scenario

N = TypeVar("N", bound=Node)

# By the name of its library: Fast DDS 3 renamed that, its variable, and the heartbeat period.
VERSIONS = {
    "/libfastdds.so": ("FASTDDS_DEFAULT_PROFILES_FILE", "heartbeat_period"),
    "/libfastrtps.so": ("FASTRTPS_DEFAULT_PROFILES_FILE", "heartbeatPeriod"),
}
USER_VARIABLES = (
    *(variable for variable, _ in VERSIONS.values()),
    "FASTDDS_BUILTIN_TRANSPORTS",
    "ROS2_EASY_MODE",
)
USER_FILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_RANGES_BEYOND_LOCALHOST = ("", "SUBNET", "SYSTEM_DEFAULT")  # ROS reads a typo as LOCALHOST

KIND = "UNISIM_TRANSPORT"  # the variable that chooses among KINDS
PLAIN, MANY_TOPICS = "plain", "many_topics"
MEDIUM_MESSAGES, LARGE_MESSAGES = "medium_messages", "large_messages"
KINDS = PLAIN, MANY_TOPICS, MEDIUM_MESSAGES, LARGE_MESSAGES
MANY_AGENTS = 100  # with topics of their own
COSTLY_TIMERS = 300  # such agents
MEDIUM_FLEET = 2_000  # agents; the states of more are too large and too few to repeat slowly
LARGE_FLEET = 10_000  # agents; the state of more overflows a reader's socket
SEGMENT = 2**25  # bytes, as many as the 512 fragments that a reader's queue holds
_SHARED_FOLDER = "/dev/shm"
_INBOUND_BY_UDP = "<unicastLocatorList><locator><udpv4/></locator></unicastLocatorList>"
_REPEATS = {  # the element in Fast DDS 3 and in 2, and its nanoseconds
    PLAIN: (("nack_response_delay", "nackResponseDelay"), 10**8),
    MANY_TOPICS: (("nack_supression_duration", "nackSupressionDuration"), 5 * 10**8),
}


def start(argv: list[str], create: Callable[[], N]) -> N:
    """Initialises ROS and returns the node that `create` makes."""

    def initialised() -> N:
        # rclpy's own handlers would end the context under a step or a query.
        rclpy.init(args=argv, signal_handler_options=SignalHandlerOptions.NO)
        return create()

    if (kind := os.getenv(KIND) or PLAIN) not in KINDS:
        raise ValueError(f"{KIND} must be one of {', '.join(KINDS)}, got {kind!r}")
    if (version := _fast_dds_version()) is None:
        return initialised()
    if own := _users_settings():
        node = initialised()
        node.get_logger().info(f"Fast DDS is set up by {own[0]}, not by the node's own profile.")
        return node
    cramped = kind == LARGE_MESSAGES and not _has_room()
    kind, (variable, heartbeat) = MEDIUM_MESSAGES if cramped else kind, version
    text, variables = profile(os.environ, heartbeat, kind)
    with tempfile.NamedTemporaryFile("w", prefix="unisim_", encoding="utf-8") as file:
        print(text, file=file, flush=True)
        with variables_set({**variables, variable: file.name}):
            node = initialised()
    if cramped:
        node.get_logger().warning(
            f"{_SHARED_FOLDER} has less than {1.5 * SEGMENT / 2**20:.0f} MB free, so readers may "
            "lose this fleet's large messages. Give a container more, as with --shm-size=256m."
        )
    if _largest_segment() >= SEGMENT if kind == LARGE_MESSAGES else not _largest_segment():
        return node
    # The profile holds the discovery range, so the node must not go on without it.
    node.destroy_node()
    rclpy.shutdown()
    node = initialised()
    node.get_logger().warning(
        "This Fast DDS has not accepted the node's profile, so a client that dies may stall it."
    )
    return node


def kind_for(scenario: Scenario) -> str:
    with_topics = sum(agent.topics for agent in scenario.agents)
    with_topics += sum(crowd.count for crowd in scenario.crowds if crowd.agent.topics)
    if with_topics > COSTLY_TIMERS:
        return MANY_TOPICS
    # The bursts of many topics would overflow a queue in shared memory.
    if scenario.agent_count > LARGE_FLEET and with_topics <= MANY_AGENTS:
        return LARGE_MESSAGES
    return MEDIUM_MESSAGES if scenario.agent_count > MEDIUM_FLEET else PLAIN


def fit(node: Node, scenario: Scenario) -> None:
    """Starts this program anew, in the same process, if the fleet needs another profile.

    Only a node can read the parameters that name the scenario, and Fast DDS reads its profile
    only once, for the first node. The new program must unblock SIGINT and SIGTERM.
    """
    kind = kind_for(scenario)
    if kind == PLAIN or os.getenv(KIND) or _users_settings() or not _fast_dds_version():
        return
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
    node.destroy_node()
    rclpy.shutdown()
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, KIND: kind})


def _fast_dds_version() -> tuple[str, str] | None:
    """Its entry in VERSIONS, if the node is to talk through Fast DDS."""
    is_fast_dds = "fastrtps" in get_rmw_implementation_identifier()  # which loads the library
    if not is_fast_dds or os.getenv(RANGE) == "OFF":
        return None
    return next((version for library, version in VERSIONS.items() if _has_mapped(library)), None)


def _users_settings() -> list[str]:
    return [*filter(os.getenv, USER_VARIABLES), *filter(os.path.exists, USER_FILES)]


def _has_room() -> bool:
    """For the segment, and for the small ones of other nodes."""
    usable = os.access(_SHARED_FOLDER, os.W_OK)
    return usable and shutil.disk_usage(_SHARED_FOLDER).free >= 1.5 * SEGMENT


def _largest_segment() -> int:
    """The bytes of the largest piece of shared memory that Fast DDS has in this process."""
    mapped = Path("/proc/self/maps").read_bytes()
    spans = re.findall(rb"^(\w+)-(\w+) .* /dev/shm/fast", mapped, re.MULTILINE)
    return max((int(end, 16) - int(begin, 16) for begin, end in spans), default=0)


def _has_mapped(path: str) -> bool:
    return path.encode() in Path("/proc/self/maps").read_bytes()


def profile(
    environment: Mapping[str, str], heartbeat: str, kind: str = PLAIN
) -> tuple[str, dict[str, str]]:
    """The profile's text, and the variables that have to change with it.

    To keep to one machine, ROS adds shared memory to whatever a profile asks for. So the profile
    repeats the rest of what ROS would set up there, and ROS is told to set up nothing.
    """
    variables: dict[str, str] = {}
    transport = discovery = ""
    loopback_only = environment.get("ROS_LOCALHOST_ONLY") == "1"
    if loopback_only or environment.get(RANGE, "") not in _RANGES_BEYOND_LOCALHOST:
        variables = {RANGE: "SYSTEM_DEFAULT", "ROS_LOCALHOST_ONLY": "", "ROS_STATIC_PEERS": ""}
        transport = "<maxInitialPeersRange>32</maxInitialPeersRange>"
        peers = [*filter(None, environment.get("ROS_STATIC_PEERS", "").split(";")), "127.0.0.1"]
        if loopback_only:  # where participants find each other by multicast on that interface
            transport += "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
            peers = ["127.0.0.1", "239.255.0.1"]
        else:  # which takes the place of the multicast locator
            discovery = "<metatrafficUnicastLocatorList><locator/></metatrafficUnicastLocatorList>"
        addresses = (f"<address>{escape(peer)}</address>" for peer in peers)
        locators = "".join(f"<locator><udpv4>{each}</udpv4></locator>" for each in addresses)
        discovery += f"<initialPeersList>{locators}</initialPeersList>"
    template = Template(Path(__file__).with_suffix(".xml").read_text(encoding="utf-8"))
    shared = kind == LARGE_MESSAGES
    text = template.substitute(
        transport=transport,
        discovery=discovery,
        heartbeat=heartbeat,
        segment=SEGMENT,
        shared_memory="<transport_id>unisim_shm</transport_id>" * shared,
        inbound=_INBOUND_BY_UDP * shared,
        repeats=_repeats(kind, camel_case=not heartbeat.islower()),
    )
    return text, variables


def _repeats(kind: str, camel_case: bool) -> str:
    if kind not in _REPEATS:
        return ""
    names, nanoseconds = _REPEATS[kind]
    name = names[camel_case]
    return f"<{name}><sec>0</sec><nanosec>{nanoseconds}</nanosec></{name}>"

"""The message types in a bag, for machines without ROS. A test holds them to the folder msg."""

from __future__ import annotations

from functools import cache
from typing import Any

_HEADER = "std_msgs/Header header"
_LIST = f"{_HEADER}, uint64 step, uint64 sequence, uint32 resets"
_PAIR = "int64 a, int64 b, float64 time, uint64 step, geometry_msgs/Point point"
_NAMES = "string name_a, string name_b"

FIELDS = {
    "Recording": "uint32 format_version, uint64 run, RecordingEntry[] entries",
    "RecordingEntry": "uint64 sequence, uint64 tick, uint64 step, bool stepped, string checksum, "
    "RecordingItem[] inputs, RecordingItem[] contents",
    "RecordingItem": "string kind, string json, RecordingArray[] arrays",
    "RecordingArray": "string name, string dtype, uint64[] shape, "
    "float64[] reals, int64[] integers, string[] texts",
    "FleetState": f"{_HEADER}, uint64 step, uint64 collision_count, uint32 resets, int64[] id, "
    "float64[] x, float64[] y, float64[] z, float64[] theta, "
    "float64[] v, float64[] omega, float64[] lateral",
    "FleetInfo": f"{_HEADER}, float64 dt, int64[] id, string[] name, string[] model, "
    "string[] driver, float64[] radius, float64[] max_speed, float64[] max_ang_vel, "
    "bool[] topics, Footprint[] footprints",
    "Footprint": "int64 id, float64[] x, float64[] y",
    "CollisionArray": f"{_LIST}, Collision[] collisions",
    "Collision": f"{_PAIR}, geometry_msgs/Vector3 normal, float64 closing_speed, {_NAMES}",
    "EventArray": f"{_LIST}, Event[] events",
    "Event": f"{_PAIR}, float64 value, string kind, string cause, {_NAMES}",
}


@cache
def typestore() -> Any:
    """The `rosbags` store of these types and of ROS's common ones."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_JAZZY)
    for name, fields in FIELDS.items():
        store.register(get_types_from_msg(fields.replace(", ", "\n"), f"unisim_ros/msg/{name}"))
    return store

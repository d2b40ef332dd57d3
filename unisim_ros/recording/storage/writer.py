"""Writes a rosbag2 folder, in such a way that a crash loses less than a second of it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

import yaml

from unisim_ros.recording.errors import RecordingError, TooLarge, writing
from unisim_ros.recording.outputs import OutputKind
from unisim_ros.recording.storage.bags import METADATA
from unisim_ros.recording.storage.compression import zstd_packer
from unisim_ros.recording.storage.definitions import definition, type_hash
from unisim_ros.recording.storage.limits import MAX_BYTES, require_size
from unisim_ros.recording.storage.mcap import CHUNK_BYTES, Channel, McapWriter

FLUSH_PERIOD = 0.4  # s of real time
_BATCH_BYTES = 2**20  # waking the thread for each message would cost more than writing it
MAX_MESSAGE_BYTES = MAX_BYTES - 2 * CHUNK_BYTES  # its chunk holds others too
_METADATA_VERSION = 8  # 9 spells QoS profiles in a way that Humble cannot read
_METADATA_FILE = OutputKind("this recording's metadata", lambda _: False, makes_folder=False)


def _channel(topic: str, kind: str, latched: bool) -> Channel:
    """The QoS is in rmw's numbers: keep last, reliable, transient-local or volatile, automatic."""
    profile = {
        "history": 1,
        "depth": 100,
        "reliability": 1,
        "durability": 1 if latched else 2,
        "liveliness": 1,
        **{n: {"sec": 0, "nsec": 0} for n in ("deadline", "lifespan", "liveliness_lease_duration")},
        "avoid_ros_namespace_conventions": False,
    }
    about = {"offered_qos_profiles": yaml.safe_dump([profile]), "topic_type_hash": type_hash(kind)}
    return Channel(topic, kind, definition(kind), about)


def _description(file: str, channels: list[Channel], mcap: McapWriter) -> dict[str, object]:
    """What rosbag2 calls a bag's metadata."""

    def extent() -> dict[str, object]:
        return {
            "starting_time": {"nanoseconds_since_epoch": mcap.start},
            "duration": {"nanoseconds": mcap.end - mcap.start},
            "message_count": mcap.counts.total(),
        }

    topics = [
        {
            "topic_metadata": {
                "name": topic,
                "type": kind,
                "serialization_format": "cdr",
                "offered_qos_profiles": about["offered_qos_profiles"],
                "type_description_hash": about["topic_type_hash"],
            },
            "message_count": mcap.counts[topic],
        }
        for topic, kind, _, about in channels
    ]
    return {
        "version": _METADATA_VERSION,
        "storage_identifier": "mcap",
        **extent(),
        "topics_with_message_count": topics,
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file],
        "files": [{"path": file, **extent()}],
        "custom_data": None,
        "ros_distro": "",
    }


class BagWriter:
    """Writes on a thread of its own, which flushes while the caller idles and sees no Ctrl-C.

    `topics` gives each topic's type, and whether it is latched. Nothing is ever dropped: `write`
    waits for a slow disk. A failure is raised once, by the next `write` or by `close`.
    """

    def __init__(self, folder: Path, topics: Mapping[str, tuple[str, bool]]) -> None:
        self._folder = folder
        self._name = f"{folder.name}_0.mcap"  # `ros2 bag reindex` finds only numbered files
        self._channels = [_channel(topic, *about) for topic, about in topics.items()]
        with writing(folder), ExitStack() as resources:
            pack = resources.enter_context(zstd_packer())
            try:
                folder.mkdir(parents=True)
            except FileExistsError:
                raise RecordingError(
                    f"{folder}: already exists; a recording needs a new folder"
                ) from None
            file = resources.enter_context((folder / self._name).open("xb"))
            self._mcap = McapWriter(file, self._channels, pack)
            self._describe([])  # after a crash, rosbag2 takes the version of the QoS from this
            self._resources = resources.pop_all()
        # Taken directly: Ctrl-C can land inside `Condition.__enter__`, and leave it held for good.
        self._lock = threading.RLock()  # guards the five after the condition
        self._turn = threading.Condition(self._lock)
        self._waiting: list[tuple[str, int, Callable[[], bytes]]] = []
        self._waiting_bytes = 0
        self._new_topics: list[tuple[str, str, bool]] = []
        self._failure: Exception | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="unisim bag", daemon=True)
        self._thread.start()

    def add_topic(self, topic: str, kind: str, latched: bool) -> None:
        with self._lock:
            self._new_topics.append((topic, kind, latched))

    def write(self, topic: str, time_ns: int, pack: Callable[[], bytes], size: int) -> None:
        """The thread calls `pack`, for a message of about that size.

        Packing many in a row takes a fraction of the time that one after each step would.
        """
        with self._lock:
            while self._waiting_bytes >= 4 * _BATCH_BYTES and not self._failure:
                self._turn.wait()
            if not self._failure and not self._closed:
                self._waiting.append((topic, time_ns, pack))
                self._waiting_bytes += size
                if self._waiting_bytes >= _BATCH_BYTES:
                    self._turn.notify_all()
        if self._failure:
            self.close()

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            self._turn.notify_all()
        self._thread.join()
        if isinstance(self._failure, OSError | TooLarge):
            cause = getattr(self._failure, "strerror", None) or self._failure
            raise RecordingError(
                f"{self._folder}: cannot be written: {cause}; "
                "the recording was cut short, and what it holds can be read"
            )
        if self._failure:
            raise self._failure

    def _describe(self, channels: list[Channel]) -> dict[str, object]:
        """Stores the metadata inside the file, as rosbag2 does at its start and at its end."""
        description = _description(self._name, channels, self._mcap)
        self._mcap.write_metadata("rosbag2", {"serialized_metadata": yaml.safe_dump(description)})
        return description

    def _work(self) -> None:
        try:
            with self._resources:
                self._write_until_closed()
                self._mcap.flush()
                description = self._describe(self._channels)
                self._mcap.finish()
            with _METADATA_FILE.replacing(self._folder / METADATA) as draft:
                document = {"rosbag2_bagfile_information": description}
                draft.write_text(yaml.safe_dump(document, sort_keys=False))
        except Exception as error:  # it belongs to the caller's thread
            with self._lock:
                self._failure = error
                self._turn.notify_all()

    def _write_until_closed(self) -> None:
        due = time.monotonic() + FLUSH_PERIOD / 8  # the scenario and the first snapshot
        closed = False
        while not closed:
            with self._lock:
                self._turn.wait_for(
                    lambda: self._closed or self._waiting_bytes >= _BATCH_BYTES,
                    due - time.monotonic(),
                )
                batch, closed = self._waiting, self._closed
                self._waiting, self._waiting_bytes = [], 0
                topics, self._new_topics = self._new_topics, []
                self._turn.notify_all()
            for about in topics:
                self._channels.append(_channel(*about))
                self._mcap.add_channel(self._channels[-1])
            for topic, time_ns, pack in batch:
                message = pack()
                require_size(f"a message on {topic}", len(message), MAX_MESSAGE_BYTES)
                self._mcap.write(topic, time_ns, message)
            if time.monotonic() >= due:
                self._mcap.flush()
                due = time.monotonic() + FLUSH_PERIOD

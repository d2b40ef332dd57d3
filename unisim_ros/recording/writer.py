"""A rosbag2 writer that a crash costs less than a second."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from rosbags import interfaces as qos
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer, WriterError

from unisim_ros.recording.compression import zstd
from unisim_ros.recording.definitions import typestore
from unisim_ros.recording.errors import RecordingError, writing
from unisim_ros.recording.limits import MAX_BYTES, TooLarge, require_size

FLUSH_PERIOD = 0.4  # s of real time
_BATCH_BYTES = 2**19  # waking the thread for each message would cost more than writing it
MAX_MESSAGE_BYTES = MAX_BYTES - 2**21  # its chunk holds up to a megabyte of others too
# rosbags gives chunks no CRC, so damage is found by the checksum inside each zstd frame.
_ZSTD: dict[int, int] = {
    zstd.CompressionParameter.compression_level: -7,  # doubles gain little from more effort
    zstd.CompressionParameter.checksum_flag: 1,
}


def _profile(latched: bool) -> qos.Qos:
    unset = qos.QosTime(0, 0)
    return qos.Qos(
        qos.QosHistory.KEEP_LAST,
        100,
        qos.QosReliability.RELIABLE,
        qos.QosDurability.TRANSIENT_LOCAL if latched else qos.QosDurability.VOLATILE,
        unset,
        unset,
        qos.QosLiveliness.AUTOMATIC,
        unset,
        False,
    )


class BagWriter:
    """Writes on a thread of its own, which flushes while the caller idles and sees no Ctrl-C.

    `topics` gives each topic's type, and whether it is latched. Nothing is ever dropped: `write`
    waits for a slow disk. A failure is raised once, by the next `write` or by `close`.
    """

    def __init__(self, folder: Path, topics: Mapping[str, tuple[str, bool]]) -> None:
        self._folder = folder
        with writing(folder):
            try:
                # Version 9 spells QoS profiles in a way that Humble cannot read.
                self._bag = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
                self._bag.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
                self._bag.open()
            except WriterError:
                raise RecordingError(
                    f"{folder}: already exists; a recording needs a new folder"
                ) from None
            self._storage = cast("Any", self._bag.storage)
            # `ros2 bag reindex` finds only files that are numbered.
            self._storage.path = self._storage.path.rename(folder / f"{folder.name}_0.mcap")
        packer = zstd.ZstdCompressor(options=_ZSTD)  # kept, since its tables are a megabyte
        self._storage.compressor = lambda data: packer.compress(data, packer.FLUSH_FRAME)
        self._connections = {
            topic: self._bag.add_connection(
                topic, kind, typestore=typestore(), offered_qos_profiles=[_profile(latched)]
            )
            for topic, (kind, latched) in topics.items()
        }
        self._turn = threading.Condition()  # guards the next four
        self._waiting: list[tuple[str, int, bytes]] = []
        self._waiting_bytes = 0
        self._failure: Exception | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="unisim bag", daemon=True)
        self._thread.start()

    def write(self, topic: str, time_ns: int, message: bytes) -> None:
        with self._turn:
            while self._waiting_bytes >= 4 * _BATCH_BYTES and not self._failure:
                self._turn.wait()
            if not self._failure and not self._closed:
                self._waiting.append((topic, time_ns, message))
                self._waiting_bytes += len(message)
                if self._waiting_bytes >= _BATCH_BYTES:
                    self._turn.notify_all()
        if self._failure:
            self.close()

    def close(self) -> None:
        with self._turn:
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

    def _work(self) -> None:
        try:
            self._write_until_closed()
            self._bag.close()
        except Exception as error:  # it belongs to the caller's thread
            with suppress(OSError):
                self._bag.abort()
            with self._turn:
                self._failure = error
                self._turn.notify_all()

    def _write_until_closed(self) -> None:
        due = time.monotonic() + FLUSH_PERIOD / 8  # the scenario and the first snapshot
        closed = False
        while not closed:
            with self._turn:
                self._turn.wait_for(
                    lambda: self._closed or self._waiting_bytes >= _BATCH_BYTES,
                    due - time.monotonic(),
                )
                batch, closed = self._waiting, self._closed
                self._waiting, self._waiting_bytes = [], 0
                self._turn.notify_all()
            for topic, time_ns, message in batch:
                require_size(f"a message on {topic}", len(message), MAX_MESSAGE_BYTES)
                self._bag.write(self._connections[topic], time_ns, message)
            if time.monotonic() >= due:
                if self._storage.chunk.msgs:
                    self._storage.close_chunk()
                self._storage.bio.flush()
                due = time.monotonic() + FLUSH_PERIOD

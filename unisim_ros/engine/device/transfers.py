"""Moves the values of chosen rows to and from columns, and takes in other libraries' arrays.

Where the device is the host, NumPy does it. Elsewhere one upload and one launch write any number
of columns.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Backend, DeviceArray, Launch, layout
from unisim_ros.backends.base import Buffer
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.memory import Memory

Origin = layout.enum("Origin")
WORD = np.dtype(np.uint64)

_ON_THE_HOST = (1, 3)  # DLPack's kDLCPU and kDLCUDAHost
_COLUMN_WRITE = layout.dtype("ColumnWrite")
_CACHED_ROWS = 30_000  # up to which a step leaves the columns in the cache
_SCATTER_WORDS = layout.dtype("Scatter").itemsize // 8
_FLOATS = {np.dtype(np.float32): Origin.FROM_FLOAT32, np.dtype(np.float64): Origin.FROM_FLOAT64}
_SCATTER, _GATHER = (Launch("scatter_rows"),), (Launch("gather_rows"),)


class RowsOf(NamedTuple):
    """Values that are in these rows of a buffer."""

    buffer: Buffer
    rows: Ints


Write = tuple[Buffer, Any, Any]  # the buffer, its dtype and the value


def received(backend: Backend, given: Any, name: str) -> Any:
    """A `DeviceArray` for an array on the GPU, and NumPy's for one on the host. All else stays."""
    if type(given) is np.ndarray or not hasattr(given, "__dlpack_device__"):
        return given
    try:
        if given.__dlpack_device__()[0] in _ON_THE_HOST:
            return np.asarray(given) if hasattr(given, "__array__") else np.from_dlpack(given)
        return backend.adopt(given)
    except (ValueError, TypeError, BufferError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read: {error}") from None


def float_table(table: DeviceArray, name: str) -> tuple[int, ...]:
    """The kernels' `ColumnWrite` for floats of the shape (rows, width), without its column."""
    if table.dtype not in _FLOATS:
        raise InputError(f"{name} on the GPU must be float32 or float64, got {table.dtype}")
    step, column_step = table.strides
    return _FLOATS[table.dtype], 0, table.offset, step, table.shape[1], column_step


def scatter(memory: Memory, rows: Any, count: int, writes: Sequence[Write]) -> None:
    """Writes `count` rows, which all differ, of 8-byte buffers, in the order of `writes`.

    A value is a scalar, an array, a `RowsOf`, or a two-dimensional `DeviceArray` that is read row
    by row. `rows` is an array, or on the host also a slice, or on a GPU None for `transfer.order`.
    """
    if memory.backend.on_host:
        if count == 1 and type(rows) is np.ndarray:  # NumPy writes to a slice far sooner
            rows = slice(row := rows.item(), row + 1)
        for buffer, _, value in writes:
            buffer[rows] = value.buffer[value.rows] if type(value) is RowsOf else value
        return
    # A launch reads one foreign array.
    sources = {id(v.buffer): v.buffer for _, _, v in writes if type(v) is DeviceArray}
    while len(sources) > 1:
        _, source = sources.popitem()
        apart = [type(v) is DeviceArray and v.buffer is source for _, _, v in writes]
        scatter(memory, rows, count, [write for write, own in zip(writes, apart) if own])
        writes = [write for write, own in zip(writes, apart) if not own]
    packet = _packet(memory.backend, rows, writes)
    memory.call(_SCATTER, count, packet, source=next(iter(sources.values()), None))


def copy_row(memory: Memory, buffers: Sequence[Buffer], source: int, target: int) -> None:
    if memory.backend.on_host:
        for buffer in buffers:
            buffer[target] = buffer[source]
        return
    writes = [(buffer, WORD, RowsOf(buffer, np.array([source]))) for buffer in buffers]
    scatter(memory, np.array([target]), 1, writes)


def _packet(backend: Backend, rows: Ints | None, writes: Sequence[Write]) -> bytes:
    first = _SCATTER_WORDS + len(writes) * _COLUMN_WRITE.itemsize // 8
    header = [len(writes), 0 if rows is None else first]
    arrays: list[NDArray[Any]] = [] if rows is None else [np.asarray(rows, np.int64)]
    first += sum(map(len, arrays))
    for buffer, dtype, value in writes:
        header.append(backend.address(buffer))
        if type(value) is DeviceArray:
            header += float_table(value, "commands")
            continue
        if type(value) is RowsOf:
            header += Origin.FROM_COLUMN, backend.address(value.buffer)
            value, dtype = value.rows, np.dtype(np.int64)
        else:
            header += Origin.FROM_PACKET, 0
        arrays.append(np.asarray(value).astype(dtype, copy=False).reshape(-1))
        header += first, len(arrays[-1]) > 1, 1, 0
        first += len(arrays[-1])
    return b"".join(array.tobytes() for array in (np.array(header, np.int64), *arrays))


def gather(memory: Memory, buffer: Buffer, rows: Buffer | None, count: int, to: Buffer) -> None:
    """Copies these 8-byte rows to the start of `to`. Only a GPU takes None, for the first ones."""
    if memory.backend.on_host:
        buffer.take(rows, out=to[:count], mode="clip")
    else:
        memory.call(_GATHER, count, rows=rows, packed=to, column=buffer)


def fetch(
    memory: Memory, buffer: Buffer, rows: Buffer, count: int, dtype: np.dtype[Any]
) -> NDArray[Any]:
    """Those rows, on the host."""
    backend = memory.backend
    if backend.on_host:
        if count > max(_CACHED_ROWS, len(buffer) // 2) and dtype.itemsize == 8:
            # One pass in order brings the column into the cache, which halves the whole time.
            buffer[::8].view(np.uint64).max()
        return np.asarray(buffer.take(rows, mode="clip"))
    packed = backend.allocate(count, dtype)
    gather(memory, buffer, rows, count, packed)
    return backend.download(packed, count, dtype)

"""zstd and LZ4, through the C interfaces of the system's libraries.

rosdep has keys for those libraries, but not for a Python binding of either. A decompression bomb is
refused without being held in memory.
"""

from __future__ import annotations

import ctypes
import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from unisim_ros.recording.errors import TooLarge, writing
from unisim_ros.recording.storage.limits import MAX_BYTES, MAX_RATIO

_PIECE = 2**18
_HELD = 4 * 2**20  # more than this is measured before it is kept
_LEVEL = -7  # doubles gain little from more effort
_ZSTD_C_COMPRESSION_LEVEL, _ZSTD_C_CHECKSUM_FLAG = 100, 201
_LZ4F_VERSION = 100


class _Buffer(ctypes.Structure):
    """`ZSTD_inBuffer` and `ZSTD_outBuffer`: the bytes before `pos` have been read, or written."""

    _fields_ = (("address", c_void_p), ("size", c_size_t), ("pos", c_size_t))


# Moves bytes from the first buffer to the second. False once a whole frame is out.
_Decoder = Callable[[_Buffer, _Buffer], bool]


def _load(file: str, prefix: str, **signatures: tuple[Any, ...]) -> SimpleNamespace:
    """Each signature is the result's type and then the arguments'. Error codes are raised."""
    try:
        library = ctypes.CDLL(file)
    except OSError as error:
        package = file.partition(".")[0]
        raise ImportError(f"bags need the system library {package}: {error}") from None
    signatures |= {"isError": (c_uint, c_size_t), "getErrorName": (c_char_p, c_size_t)}
    functions = SimpleNamespace()

    def checked(code: Any, *_: Any) -> Any:
        if functions.isError(code):
            raise ValueError(f"{prefix}: {functions.getErrorName(code).decode()}")
        return code

    for name, (result, *arguments) in signatures.items():
        function = library[f"{prefix}_{name}"]
        function.restype, function.argtypes = result, arguments
        if result is c_size_t:
            function.errcheck = checked
        setattr(functions, name, function)
    return functions


@cache
def _zstd() -> SimpleNamespace:
    return _load(
        "libzstd.so.1",
        "ZSTD",
        createCCtx=(c_void_p,),
        freeCCtx=(c_size_t, c_void_p),
        CCtx_setParameter=(c_size_t, c_void_p, c_int, c_int),
        compressBound=(c_size_t, c_size_t),
        compress2=(c_size_t, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t),
        createDCtx=(c_void_p,),
        freeDCtx=(c_size_t, c_void_p),
        decompressStream=(c_size_t, c_void_p, c_void_p, c_void_p),
    )


@cache
def _lz4() -> SimpleNamespace:
    return _load(
        "liblz4.so.1",
        "LZ4F",
        createDecompressionContext=(c_size_t, c_void_p, c_uint),
        freeDecompressionContext=(None, c_void_p),
        decompress=(c_size_t, *[c_void_p] * 6),
    )


def _allocated(context: int | None) -> int:
    if context is None:
        raise MemoryError
    return context


@contextmanager
def zstd_packer() -> Iterator[Callable[[memoryview], memoryview]]:
    """Gives a function that packs bytes into one frame with a checksum, for one thread.

    Each frame is overwritten by the next, since fresh memory would cost more than packing.
    """
    zstd = _zstd()
    context = _allocated(zstd.createCCtx())  # kept, since its tables are a megabyte

    kept = np.empty(2**21, np.uint8)

    def pack(data: memoryview) -> memoryview:
        source, bound = np.frombuffer(data, np.uint8), zstd.compressBound(len(data))
        output = kept if bound <= len(kept) else np.empty(bound, np.uint8)
        size = zstd.compress2(context, output.ctypes.data, bound, source.ctypes.data, len(source))
        return output.data[:size]

    try:
        zstd.CCtx_setParameter(context, _ZSTD_C_COMPRESSION_LEVEL, _LEVEL)
        zstd.CCtx_setParameter(context, _ZSTD_C_CHECKSUM_FLAG, 1)
        yield pack
    finally:
        zstd.freeCCtx(context)


@contextmanager
def _zstd_decoder() -> Iterator[_Decoder]:
    zstd = _zstd()
    context = _allocated(zstd.createDCtx())
    try:
        yield (
            lambda source, target: zstd.decompressStream(context, byref(target), byref(source)) > 0
        )
    finally:
        zstd.freeDCtx(context)


@contextmanager
def _lz4_decoder() -> Iterator[_Decoder]:
    lz4, context = _lz4(), c_void_p()

    def decode(source: _Buffer, target: _Buffer) -> bool:
        read, written = (c_size_t(each.size - each.pos) for each in (source, target))
        start, end = (each.address + each.pos for each in (source, target))
        wanted = lz4.decompress(context, end, byref(written), start, byref(read), None)
        source.pos += read.value
        target.pos += written.value
        return wanted > 0

    lz4.createDecompressionContext(byref(context), _LZ4F_VERSION)
    try:
        yield decode
    finally:
        lz4.freeDecompressionContext(context)


_DECODERS: dict[str, Callable[[], AbstractContextManager[_Decoder]]] = {
    "zstd": _zstd_decoder,
    "lz4": _lz4_decoder,
}


def _pieces(file: IO[bytes], method: str, what: str, limit: int) -> Iterator[memoryview]:
    """What the frames in `file` hold. Each piece is overwritten by the next."""
    if method not in _DECODERS:
        raise ValueError(f"it has the unknown compression {method[:20]!r}")
    output, size, unfinished = np.empty(_PIECE, np.uint8), 0, True
    target = _Buffer(output.ctypes.data, _PIECE, 0)
    with _DECODERS[method]() as decode:
        while packed := file.read(_PIECE):
            source = _Buffer(ctypes.cast(c_char_p(packed), c_void_p).value, len(packed), 0)
            while source.pos < source.size or (unfinished and target.pos == _PIECE):
                target.pos = 0
                unfinished = decode(source, target)
                if (size := size + target.pos) > limit:
                    raise TooLarge(what, limit)
                yield output.data[: target.pos]
    if unfinished:
        raise ValueError(f"the {method} data of {what} breaks off")


def unpack(data: bytes, method: str, what: str, limit: int) -> bytes:
    """`what` names the data in the error for more than `limit` bytes."""
    whole = io.BytesIO()
    for piece in _pieces(io.BytesIO(data), method, what, limit):
        if whole.tell() <= _HELD:
            whole.write(piece)
    if whole.tell() > _HELD:
        whole = io.BytesIO()
        whole.writelines(_pieces(io.BytesIO(data), method, what, limit))
    return whole.getvalue()


def unpack_file(packed: Path, target: Path) -> None:
    limit = max(MAX_BYTES, MAX_RATIO * packed.stat().st_size)
    with packed.open("rb") as source:
        for _ in _pieces(source, "zstd", "its content", limit):
            pass  # a bomb must not fill the disk either
        source.seek(0)
        copy = f"{packed}: its unpacked copy in {target.parent} (TMPDIR chooses another place)"
        with writing(copy), target.open("wb") as file:
            file.writelines(_pieces(source, "zstd", "its content", limit))

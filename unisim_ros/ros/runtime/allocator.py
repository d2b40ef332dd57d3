"""Keeps the C library from handing a large fleet's buffers back to the system after each step.

The next step would take them again, page by page, which costs more than filling them.
"""

from __future__ import annotations

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_FROM_HEAP = 2**25  # bytes; glibc takes no more
_FEW_AGENTS = 2_000
_BYTES_PER_AGENT = 1_000  # more than a step's arrays and messages take


def keep_freed_memory(agents: int) -> None:
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)  # only glibc has it
    if mallopt and agents > _FEW_AGENTS:
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_FROM_HEAP)
        mallopt(_M_TRIM_THRESHOLD, min(_BYTES_PER_AGENT * agents, 2**31 - 1))

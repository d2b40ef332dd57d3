"""An array of another library that lies on a backend's device, as DLPack has described it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class DeviceArray:
    """Kernels read it in place. Code that takes it for a NumPy array gets a downloaded copy."""

    buffer: Any  # which keeps the memory alive
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    download: Callable[[], NDArray[Any]]
    offset: int = 0  # in bytes

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.download(), dtype)

    def __getitem__(self, index: tuple[Any, int]) -> DeviceArray:
        """It takes only `[..., k]`."""
        _, k = index
        return dataclasses.replace(
            self,
            shape=self.shape[:-1],
            strides=self.strides[:-1],
            download=lambda: self.download()[..., k],
            offset=self.offset + k * self.strides[-1],
        )

    def with_axis(self, place: int, length: int = 1) -> DeviceArray:
        """With one more axis at that place, from 0, along which its values repeat."""
        shape = (*self.shape[:place], length, *self.shape[place:])
        return dataclasses.replace(
            self,
            shape=shape,
            strides=(*self.strides[:place], 0, *self.strides[place:]),
            download=lambda: np.broadcast_to(np.expand_dims(self.download(), place), shape),
        )

"""The interface of a backend: memory on a device, and kernel launches."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends.device_array import DeviceArray

Buffer = Any
"""A one-dimensional array on the device, which only its backend may look into."""


class BackendError(ValueError):
    """The backend that was asked for cannot be used."""


class Launch(NamedTuple):
    """A kernel by its name in kernels/kernels.hpp, and the one integer that it is given."""

    kernel: str
    argument: int = 0


class Backend(ABC):
    """A device that holds buffers and runs kernels on them."""

    name: str
    description: str
    on_host = False  # its buffers are NumPy arrays, and a launch has ended when it returns
    note = ""  # why `auto` chose it, where that needs saying
    note_is_warning = False

    @abstractmethod
    def allocate(self, count: int, dtype: np.dtype[Any]) -> Buffer:
        """A new buffer of `count` elements, filled with zeros."""

    @abstractmethod
    def address(self, buffer: Buffer) -> int:
        """Where the buffer begins, as a pointer that kernels can follow."""

    @abstractmethod
    def upload(self, buffer: Buffer, values: NDArray[Any]) -> None:
        """Copies the values to the start of the buffer, which has their dtype."""

    def lend(self, values: NDArray[Any]) -> Buffer:
        """A buffer with these values, only to be read. It may be the very array."""
        buffer = self.allocate(len(values), values.dtype)
        self.upload(buffer, values)
        return buffer

    @abstractmethod
    def download(self, buffer: Buffer, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        """A copy of the first elements, once all launches have finished."""

    @abstractmethod
    def view(
        self, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any], offset: int = 0
    ) -> Any:
        """The buffer itself from that byte on, as an array of the device's own library."""

    def adopt(self, array: Any) -> DeviceArray:
        """Takes in a GPU's array by DLPack. Raises `ValueError` if it is on another device."""
        raise ValueError(
            f'it is on a GPU and the simulation is on the {self.name}; use backend="cuda", or copy '
            "the array to the host"
        )

    @abstractmethod
    def prepare(self, launches: list[Launch]) -> Any:
        """The launches in the form that `run` takes."""

    @abstractmethod
    def run(self, program: Any, sims: NDArray[Any], first: int, repeats: int, width: int) -> None:
        """Runs the program on `sims[first]`, then on the other of the two, and so on.

        `width` is about how many elements the launches have; it changes only the speed.
        """

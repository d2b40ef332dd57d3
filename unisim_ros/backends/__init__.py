"""Memory and kernel launches, on the CPU or on a CUDA device."""

from unisim_ros.backends.base import Backend, BackendError, Launch
from unisim_ros.backends.cpu import CpuBackend
from unisim_ros.backends.cuda import CudaBackend
from unisim_ros.backends.device_array import DeviceArray

__all__ = ["Backend", "BackendError", "CpuBackend", "CudaBackend", "DeviceArray", "Launch"]

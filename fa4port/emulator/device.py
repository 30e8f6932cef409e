"""Load code objects and launch their kernels from Python, through HIP's module API."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from fa4port.emulator.reports import Dimensions
from fa4port.emulator.sessions import Options, Session, session
from fa4port.errors import CheckFailed
from fa4port.targets import Target
from fa4port.toolchain import Toolchain

COPY_BY_ADDRESS = 4
BUFFER_POINTER, BUFFER_SIZE, END_OF_LIST = 1, 2, 3


@dataclass(frozen=True)
class DeviceArray:
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


# A NumPy scalar or record is passed by value, and None is a null pointer.
KernelArgument = DeviceArray | np.generic | None


class Device:
    """The emulator inside this process. A failing call raises CheckFailed with its fault."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._runtime = session.attach()
        self._runtime.hipGetErrorName.restype = ctypes.c_char_p
        self._arrays: list[DeviceArray] = []
        self._modules: list[ctypes.c_void_p] = []

    def upload(self, values: np.ndarray) -> DeviceArray:
        values = np.ascontiguousarray(values)
        address = ctypes.c_void_p()
        self._call("hipMalloc", ctypes.byref(address), ctypes.c_size_t(values.nbytes))
        array = DeviceArray(address.value or 0, values.shape, values.dtype)
        self._arrays.append(array)
        self._copy(array.address, values.ctypes.data, values.nbytes)
        return array

    def download(self, array: DeviceArray) -> np.ndarray:
        values = np.empty(array.shape, array.dtype)
        self._copy(values.ctypes.data, array.address, values.nbytes)
        return values

    def load(self, code: bytes, kernel: str) -> ctypes.c_void_p:
        """The kernel of that mangled name, from a code object or an offload bundle."""
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        self._call("hipModuleLoadData", ctypes.byref(module), code)
        self._modules.append(module)
        self._call("hipModuleGetFunction", ctypes.byref(function), module, kernel.encode())
        return function

    def launch(
        self,
        function: ctypes.c_void_p,
        grid: Dimensions,
        block: Dimensions,
        arguments: Sequence[KernelArgument] | bytes,
        lds_bytes: int = 0,
    ) -> None:
        """Run the kernel to its end. Arguments given as bytes are already laid out."""
        packed = arguments if isinstance(arguments, bytes) else _lay_out(arguments)
        buffer, size = ctypes.create_string_buffer(packed), ctypes.c_size_t(len(packed))
        extra = (ctypes.c_void_p * 5)(
            BUFFER_POINTER,
            ctypes.addressof(buffer),
            BUFFER_SIZE,
            ctypes.addressof(size),
            END_OF_LIST,
        )
        self._call("hipModuleLaunchKernel", function, *grid, *block, lds_bytes, None, None, extra)
        self._call("hipDeviceSynchronize")

    def close(self) -> None:
        for array in self._arrays:
            self._runtime.hipFree(ctypes.c_void_p(array.address))
        for module in self._modules:
            self._runtime.hipModuleUnload(module)

    def _copy(self, to: int, source: int, size: int) -> None:
        pointers = ctypes.c_void_p(to), ctypes.c_void_p(source)
        self._call("hipMemcpy", *pointers, ctypes.c_size_t(size), COPY_BY_ADDRESS)

    def _call(self, name: str, *arguments: object) -> None:
        if status := self._runtime[name](*arguments):
            summary = f"{name} failed with {self._runtime.hipGetErrorName(status).decode()}"
            raise CheckFailed("\n".join([summary, *map(str, self.session.faults())]))


@contextmanager
def open_device(
    toolchain: Toolchain, target: Target, options: Options | None = None
) -> Iterator[Device]:
    with session(toolchain, target, options) as opened:
        device = Device(opened)
        try:
            yield device
        finally:
            device.close()


def _lay_out(arguments: Sequence[KernelArgument]) -> bytes:
    packed = b""
    for argument in arguments:
        if not isinstance(argument, np.generic):
            argument = np.uint64(argument.address if argument else 0)
        packed += bytes(-len(packed) % argument.dtype.alignment) + argument.tobytes()
    return packed

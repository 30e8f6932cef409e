"""Take NumPy arrays and torch tensors in, and give results back in kind. torch is optional."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fa4port.errors import BadInput
from fa4port.runners.calls import Array
from fa4port.verify.tensors import numpy_dtype

INTEGER_DTYPES = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))


class BadArgument(BadInput, ValueError):
    """An argument has the wrong type, shape or value. Nothing was launched or written."""


@dataclass(frozen=True)
class Tensor:
    """`data` shares the caller's memory: a NumPy array, or a torch tensor if it is on a GPU."""

    name: str
    data: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def dtype(self) -> str:
        return dtype_name(self.data)

    @property
    def place(self) -> str:
        return str(self.data.device)

    def expect_axes(self, *axes: str) -> None:
        if len(self.shape) != len(axes):
            raise BadArgument(f"{self.name} must be ({', '.join(axes)}), but is {self.shape}")


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def dtype_name(value: Any) -> str:
    return str(value.dtype).removeprefix("torch.")


def adopt(name: str, value: Any, dtypes: Collection[str]) -> Tensor:
    if not (isinstance(value, np.ndarray) or is_torch(value)):
        kind = type(value).__name__
        raise BadArgument(f"{name} must be a NumPy array or a torch tensor, not {kind}")
    if dtype_name(value) not in dtypes:
        raise BadArgument(f"{name} is {dtype_name(value)}; it must be one of {', '.join(dtypes)}")
    if not is_torch(value):
        return Tensor(name, value)
    torch = sys.modules["torch"]
    if value.is_cuda and torch.version.hip:
        return Tensor(name, value.detach())
    if not value.is_cpu:
        raise BadArgument(f"{name} is on {value.device}, which is neither the CPU nor an AMD GPU")
    # torch cannot hand NumPy a bfloat16 or an FP8 tensor, but it can hand over the same bits.
    words = value.detach().view(getattr(torch, f"int{8 * value.element_size()}"))
    return Tensor(name, words.numpy().view(numpy_dtype(dtype_name(value))))


def host_values(name: str, value: Any, dtypes: Collection[str], *axes: str) -> Array:
    """A small tensor, or a nested list, as an array whose values can be checked."""
    if isinstance(value, list | tuple):
        try:
            value = np.array(value)
        except ValueError as error:
            raise BadArgument(f"the rows of {name} differ in length") from error
    tensor = adopt(name, value.cpu() if is_torch(value) else value, dtypes)
    tensor.expect_axes(*axes)
    return np.asarray(tensor.data)


def host_integers(name: str, value: Any, *axes: str) -> Array:
    return host_values(name, value, INTEGER_DTYPES, *axes).astype(np.int64)


def in_kind(result: Any, inputs: Sequence[Any]) -> Any:
    """`result` as a torch tensor if the first input is one."""
    if not is_torch(inputs[0]):
        return result
    from fa4port.attention.torch_tensors import ForwardOnly, from_numpy

    tensor = result if is_torch(result) else from_numpy(result)
    tracked = [given for given in inputs if is_torch(given) and given.requires_grad]
    return ForwardOnly.apply(tensor, *tracked) if tracked else tensor

"""Write new keys and values into a KV cache, in place."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fa4port.attention.request import DTYPES, Operands
from fa4port.attention.sequences import Keys
from fa4port.attention.tensors import BadArgument, Tensor, adopt


@dataclass(frozen=True)
class NewTokens:
    k: Tensor
    v: Tensor

    @property
    def count(self) -> int:
        return self.k.shape[1]


def read_new_tokens(operands: Operands, k: Any, v: Any) -> NewTokens:
    if k is None or v is None:
        raise BadArgument("give both k and v, or neither")
    new = NewTokens(adopt("k", k, DTYPES), adopt("v", v, DTYPES))
    for tensor, cache in ((new.k, operands.k), (new.v, operands.v)):
        tensor.expect_axes("batch", "new_tokens", "heads_kv", "head_dim")
        wanted = (operands.q.shape[0], new.count, *cache.shape[-2:])
        if (tensor.shape, tensor.dtype, tensor.place) != (wanted, cache.dtype, cache.place):
            raise BadArgument(
                f"{tensor.name} is {tensor.dtype} {tensor.shape} on {tensor.place}, "
                f"but {cache.name} takes {cache.dtype} {wanted} on {cache.place}"
            )
        if isinstance(cache.data, np.ndarray) and not cache.data.flags.writeable:
            raise BadArgument(f"{cache.name} is read-only, so {tensor.name} cannot be appended")
    return new


def append(new: NewTokens, operands: Operands, keys: Keys) -> None:
    """The lengths of `keys` already count the new tokens."""
    assert keys.lengths is not None
    positions = keys.lengths[:, None] + np.arange(-new.count, 0)
    page_size = operands.k.shape[1]
    columns, slots = np.divmod(positions, page_size)
    rows = np.arange(len(positions))[:, None]
    pages = rows if keys.pages is None else keys.pages[rows, columns]
    if np.unique(pages * page_size + slots).size != slots.size:
        raise BadArgument("two new tokens would share a slot of the cache, as they share a page")
    operands.k.data[pages, slots] = new.k.data
    operands.v.data[pages, slots] = new.v.data

"""Express a boolean attention mask as variable-length sequences with windows, exactly.

Keys that no query of a batch entry sees, such as padding, are dropped. If each query then sees one
unbroken run of keys, the queries split into sequences in which each end of the run either stays
or advances by one key a query. That is what a window describes.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fa4port.attention.request import Window
from fa4port.attention.tensors import BadArgument
from fa4port.runners.calls import Array


@dataclass(frozen=True)
class Packing:
    """Tokens picked from a batch, and the bounds of the sequences that they form."""

    entries: Array
    positions: Array
    bounds: Array

    @property
    def index(self) -> tuple[Array, Array]:
        return self.entries, self.positions


@dataclass(frozen=True)
class Group:
    """Sequences that share a window, and so one launch."""

    window: Window
    queries: Packing
    keys: Packing


def group_sequences(visible: Array) -> list[Group]:
    """`visible` is (batch, queries, keys). A query that sees no key is in no group."""
    queries: dict[Window, list[tuple[int, Array]]] = defaultdict(list)
    keys: dict[Window, list[tuple[int, Array]]] = defaultdict(list)
    for entry, mask in enumerate(visible):
        for window, query_positions, key_positions in _sequences(mask):
            queries[window].append((entry, query_positions))
            keys[window].append((entry, key_positions))
    return [Group(window, _pack(queries[window]), _pack(keys[window])) for window in queries]


def _sequences(mask: Array) -> Iterator[tuple[Window, Array, Array]]:
    queries, keys = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if queries.size == 0:
        return
    mask = mask[queries][:, keys]
    begins, ends = mask.argmax(axis=1), len(keys) - mask[:, ::-1].argmax(axis=1)
    has_gap = mask.sum(axis=1) != ends - begins
    if has_gap.any():
        raise BadArgument(
            f"the attention mask hides keys from query {queries[has_gap.argmax()]} between keys "
            "that it sees; the kernels take only masks that give each query one run of keys"
        )
    for first, stop in pairwise([0, *_breaks(np.diff(begins), np.diff(ends)), len(queries)]):
        last = stop - 1
        begin, end = begins[first], ends[last]
        left = None if begins[last] == begin else int(end - 1 - begins[last])
        # A lone query is causal too, and calling it so lets it share a launch.
        is_open = ends[first] == end and first != last
        right = None if is_open else int(last - first - (end - ends[first]))
        yield (left, right), queries[first:stop], keys[begin:end]


def _breaks(begin_steps: Array, end_steps: Array) -> Array:
    """The queries that start a sequence. In one, beginnings stay and then advance, and ends
    advance and then stay."""
    breaks = ~np.isin(begin_steps, (0, 1)) | ~np.isin(end_steps, (0, 1))
    turns_back = (np.diff(begin_steps) < 0) | (np.diff(end_steps) > 0)
    breaks[1:] |= turns_back & ~breaks[:-1]
    return np.flatnonzero(breaks) + 1


def _pack(sequences: list[tuple[int, Array]]) -> Packing:
    entries, positions = zip(*sequences, strict=True)
    lengths = [len(tokens) for tokens in positions]
    return Packing(np.repeat(entries, lengths), np.concatenate(positions), np.cumsum([0, *lengths]))

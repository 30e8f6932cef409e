"""The sequences and windows that a mask is split into give back exactly that mask."""

from itertools import pairwise

import numpy as np
import pytest
from attention_reference import visible_keys
from hypothesis import given, settings
from hypothesis import strategies as st

from fa4port.attention import BadArgument
from fa4port.attention.masks import group_sequences


def rebuild(groups, shape):
    counts = np.zeros(shape, int)
    for group in groups:
        assert all(side is None or side >= 0 for side in group.window)
        window = [-1 if side is None else side for side in group.window]
        spans = zip(pairwise(group.queries.bounds), pairwise(group.keys.bounds), strict=True)
        for query_span, key_span in spans:
            entries, queries = (x[slice(*query_span)] for x in group.queries.index)
            key_entries, keys = (x[slice(*key_span)] for x in group.keys.index)
            assert len({*entries, *key_entries}) == 1
            seen = visible_keys(len(queries), len(keys), window=window)
            counts[entries[0]][np.ix_(queries, keys)] += seen
    return counts


STEP = st.sampled_from([0, 0, 0, 1, 1, 1, 2, -1, -3])
ROW = st.tuples(
    st.lists(st.tuples(STEP, STEP), min_size=9, max_size=9), st.sets(st.integers(0, 11))
)


@settings(max_examples=300)
@given(st.lists(ROW, min_size=1, max_size=2))
def test_any_runs_of_keys_with_any_padding(rows):
    visible = np.zeros((len(rows), 9, 12), bool)
    for mask, (steps, padding) in zip(visible, rows, strict=True):
        runs = np.cumsum(steps, axis=0) + np.array([0, 4])
        mask[:] = (np.arange(12) >= runs[:, :1]) & (np.arange(12) < runs[:, 1:])
        mask[:, list(padding)] = False
    np.testing.assert_array_equal(rebuild(group_sequences(visible), visible.shape), visible)


@pytest.mark.parametrize(("seqlen_q", "left"), [(30, None), (1, None), (30, 7)])
def test_a_left_padded_batch_takes_one_launch(seqlen_q, left):
    causal = visible_keys(seqlen_q, 30, causal=True, window=(left or -1, 0))
    is_token = np.arange(30) >= np.array([0, 4, 11])[:, None, None]
    (group,) = group_sequences(causal & is_token)
    assert group.window == (left, 0)
    assert list(np.diff(group.keys.bounds)) == [30, 26, 19]


def test_a_gap_is_refused():
    with pytest.raises(BadArgument, match="hides keys from query 1"):
        group_sequences(np.array([[[1, 1, 0], [1, 0, 1]]], bool))

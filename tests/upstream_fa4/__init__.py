"""Outputs of upstream FlashAttention-4 (flash-attn-4 4.0.0b43, sm_90 forward kernel) on an H200.

The softmax scale is head_dim ** -0.5 and masks are aligned bottom-right. Against float64, outputs
are within 2e-3 and LSE within 8e-6, except `softcap`, whose approximate tanh puts LSE 7.4e-5 away.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .inputs import make_inputs

FOLDER = Path(__file__).parent
CASES = json.loads((FOLDER / "cases.json").read_text())


@dataclass(frozen=True)
class Recording:
    q: np.ndarray  # (batch, seqlen, heads, head_dim), as are k, v and out
    k: np.ndarray
    v: np.ndarray
    options: dict  # causal, window and softcap, as attention_reference takes them
    out: np.ndarray
    lse: np.ndarray  # (batch, heads_q, seqlen_q)


def load(name):
    """Return the inputs and the recorded outputs of one entry of CASES."""
    case = CASES[name]
    q, k, v = make_inputs(case)
    options = {key: case[key] for key in ("causal", "window", "softcap")}
    with np.load(FOLDER / "outputs.npz") as outputs:
        out = outputs[f"{name}.out"].view(q.dtype)
        return Recording(q, k, v, options, out, outputs[f"{name}.lse"])

"""Make the tensors that a case describes, the same on every machine."""

import math
import zlib
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from fa4port.manifest.tensors import Tensor
from fa4port.runners.calls import Array

# All ones is a NaN in every float type. Among integers it would be -1, a common real result.
FLOAT_POISON, INTEGER_POISON = 0xFF, 0xA5
DEFAULT_INTEGER_BOUND = 100


def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, name, name))


def is_float(dtype: np.dtype[Any]) -> bool:
    return "float" in dtype.name


def poisoned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    byte = FLOAT_POISON if is_float(dtype) else INTEGER_POISON
    return np.full(math.prod(shape) * dtype.itemsize, byte, np.uint8).view(dtype).reshape(shape)


def convert(values: Any, dtype: np.dtype[Any]) -> Array:
    """`values` as `dtype`. Floats are rounded; what the type cannot hold is a ValueError."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" and not is_float(array.dtype):
        raise ValueError(f"expected numbers that fit {dtype.name}")
    with np.errstate(all="ignore"):
        # NumPy and ml_dtypes agree on how float32 narrows, and not on how float64 does.
        is_narrow = is_float(dtype) and dtype.itemsize < 4
        converted = (array.astype(np.float32) if is_narrow else array).astype(dtype)
        lost = (
            np.isfinite(array) & ~np.isfinite(converted) if is_float(dtype) else converted != array
        )
    if lost.any():
        raise ValueError(f"{array[lost].flat[0]} does not fit {dtype.name}")
    return converted


def make_tensor(spec: Tensor, name: str, root: Path) -> Array:
    """Raises ValueError or OSError where the description cannot be met."""
    dtype = numpy_dtype(spec.dtype)
    shape = tuple(spec.shape or ())
    if not spec.is_filled:
        return poisoned(shape, dtype)
    if spec.file is not None:
        values = _read(root / spec.file, dtype)
    elif spec.values is not None:
        values = np.asarray(spec.values)
    else:
        seed = zlib.crc32(name.encode()) if spec.seed is None else spec.seed
        random = np.random.RandomState(seed)
        values = _generate(spec, spec.skip + math.prod(shape), random)[spec.skip :]
    if spec.shape is not None:
        if values.size != math.prod(shape):
            raise ValueError(f"has {values.size} elements, which is not the shape {list(shape)}")
        values = values.reshape(shape)
    if spec.ramp:
        along_last = np.moveaxis(values.astype(np.float64), spec.ramp.axis, -1)
        factors = np.linspace(spec.ramp.start, spec.ramp.stop, along_last.shape[-1])
        values = np.moveaxis(along_last * factors, -1, spec.ramp.axis)
    return np.array(values if values.dtype == dtype else convert(values, dtype), order="C")


def _generate(spec: Tensor, count: int, random: np.random.RandomState) -> Array:
    floats = is_float(numpy_dtype(spec.dtype))
    match spec.fill or ("normal" if floats else "uniform"):
        case "normal":
            values = random.standard_normal(count) * spec.scale + spec.mean
            return values if floats else np.rint(values)
        case "uniform" if floats:
            return random.uniform(spec.low, 1 if spec.high is None else spec.high, count)
        case "uniform":
            default = 2 if spec.dtype == "bool" else DEFAULT_INTEGER_BOUND
            high = default if spec.high is None else int(spec.high)
            kind = np.uint64 if high > 2**63 else np.int64
            return random.randint(int(spec.low), high, count, kind)
        case "permutation":
            span = count if spec.high is None else int(spec.high - spec.low)
            if span < 1 and count:
                raise ValueError("`high` must be above `low`")
            rounds = [random.permutation(span) for _ in range(count // max(span, 1) + 1)]
            return np.concatenate(rounds)[:count] + spec.low
        case "range":
            return np.arange(count) + spec.low
        case constant:
            return np.full(count, int(constant == "ones"))


def _read(path: Path, dtype: np.dtype[Any]) -> Array:
    if path.suffix != ".npy":
        return np.frombuffer(path.read_bytes(), dtype)
    try:
        stored: Array = np.load(path, allow_pickle=False)
    except EOFError as error:
        raise ValueError(f"{path} is cut short") from error
    # .npy has no name for bfloat16 or FP8, so files hold their bits.
    is_raw = stored.dtype.kind in "uV" and stored.itemsize == dtype.itemsize and is_float(dtype)
    return stored.view(dtype) if is_raw else stored

"""FlashAttention's Python functions, on an AMD GPU or else in the emulator."""

from fa4port.attention.device import current_device, launch_count, use_device
from fa4port.attention.functions import (
    flash_attn_func,
    flash_attn_varlen_func,
    flash_attn_with_kvcache,
)
from fa4port.attention.tensors import BadArgument

__all__ = [
    "BadArgument",
    "current_device",
    "flash_attn_func",
    "flash_attn_varlen_func",
    "flash_attn_with_kvcache",
    "launch_count",
    "use_device",
]

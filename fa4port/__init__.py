"""Port CUDA kernels to HIP for AMD GPUs, and prove each port against CUDA's own output."""

__version__ = "0.1.0"

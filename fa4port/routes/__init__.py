"""Attention entry points served by generated MFMA kernels or by Composable Kernel."""

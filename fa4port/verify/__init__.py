"""Build a port, run its cases, and compare them with goldens recorded on an NVIDIA GPU."""

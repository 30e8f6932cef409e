"""Where a binary runs: an AMD GPU, the emulator, a wrapper command, or an NVIDIA GPU to record."""

"""What a port's kernels cost: counted in the emulator, modelled, or measured on an AMD GPU."""

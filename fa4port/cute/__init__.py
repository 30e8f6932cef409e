"""Port upstream FlashAttention-4, which is Python (CuTe DSL), by lifting its compiler's PTX."""

"""PTX in, HIP out: one parser and one instruction table for inline asm and for whole modules."""

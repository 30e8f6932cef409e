"""Passes over a kernel's IR that make a port fast. They need only `ir`, `lazy` and Python.

A port that gains from them carries a copy of all three, which its build runs.
"""

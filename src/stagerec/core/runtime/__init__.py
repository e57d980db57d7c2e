"""Threads, BLAS, and the cores and the memory that a process may use."""

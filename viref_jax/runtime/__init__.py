"""Devices and processes, atomic files, padding and prefetching."""

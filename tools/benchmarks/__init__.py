"""Measures speed and memory. Also holds the workloads and PyTorch baselines of `tools/benchmark.py`."""

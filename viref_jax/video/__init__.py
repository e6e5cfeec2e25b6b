"""Decoding video: frames, time and colour."""

"""Decoding video: frames, time and colour."""

CAMERA_VERSION = 2  # raise it whenever the estimate of a camera's motion changes; caches and indexes then redo theirs

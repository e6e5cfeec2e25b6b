"""From a bare video to tracks: detect where the picture changes, link detections, join across hiding, and smooth."""

VERSION = 2  # raise it whenever some video would give other tracks; cached tracks and indexes are then made again

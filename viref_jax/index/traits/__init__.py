"""Judges whether a track has a look, such as "in a red jacket", from what an index holds of its pixels."""

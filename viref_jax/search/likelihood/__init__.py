"""Ranks pairs by a sentence's likelihood under a VIREF model (Eq. 6). Used when a search is given `--model`."""

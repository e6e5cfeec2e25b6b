"""The streams that VIREF reads, their windows, and the store that keeps them."""

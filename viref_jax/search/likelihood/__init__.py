"""Ranking pairs by how likely a VIREF finds a sentence (Eq. 6), for a search with a model of one's own."""

"""Sentences: their words, objects and clauses."""

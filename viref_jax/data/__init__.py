"""Annotated expressions, the tracks that they name, and their plain form."""

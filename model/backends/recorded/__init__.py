"""Attention from a network that Heedmap does not run: a user's own module, or bare weights."""

"""English to French, learned from Tatoeba and from a teacher."""

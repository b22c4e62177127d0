"""English to French, learned from Tatoeba and from a teacher: python -m recipes.en_fr"""

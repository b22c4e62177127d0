"""A user's own PyTorch module as a Backend, for `heedmap.wrap`.

backend.py     decodes with whole passes, and has model/recording watch the last
calling.py     one pass: it leaves the module as it was, finds the logits, and reports errors
heads.py       finds the operation that gives each head's output, so that a probe can edit it
vocabulary.py  tokens and example text, from the user's `encode` and `decode`
"""

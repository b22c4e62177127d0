"""Learning a tokenizer and a Transformer from sentence pairs."""

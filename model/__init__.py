"""Everything that computes. Start reading at transformer.py."""

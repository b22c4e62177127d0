"""Reading sentence pairs from the files that people have. Needs no torch."""

"""Chinese to English, learned from public pairs and from a dictionary."""

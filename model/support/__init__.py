"""Shared utilities: errors, atomic writes, threads and text normalization."""

"""A static site on which our own Python runs in the visitor's browser, under Pyodide."""

"""Everything that runs a network. README.md gives the reading order."""

"""How the bundled checkpoints are made. Not part of the installed package."""

"""Everything that draws. Views take a Trace, never a torch module."""

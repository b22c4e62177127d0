"""Questions about a trace or a model: what its heads do, and what they cause."""

"""The networks that can be traced, each behind the same interface."""

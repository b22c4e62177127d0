"""From a request to the record of a run, and that record's file."""

"""What the browser views ask of the server. These routes are internal, not an API."""

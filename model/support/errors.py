"""The one exception that Heedmap raises for a user's mistake."""


class HeedmapError(Exception):
    """A problem the user can fix. The message names the cause and the remedy."""

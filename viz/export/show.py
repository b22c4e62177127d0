"""A trace in the user's own browser, with no server."""

import tempfile
import webbrowser
from pathlib import Path

from model.support.files import write_atomically
from model.trace.records import Trace
from viz.export.page import explore_html


def show_in_browser(trace: Trace) -> Path:
    page = explore_html(trace).encode()
    # A browser that is a snap, as on Ubuntu, can read only the visible folders of the user's home.
    parent = Path.home() / "heedmap-pages" if (Path.home() / "snap").is_dir() else None
    if parent:
        parent.mkdir(exist_ok=True)
    # Only its owner can read the folder. It stays, since a script ends before the page loads.
    path = Path(tempfile.mkdtemp(prefix="heedmap-", dir=parent), "trace.html")
    write_atomically(path, page)
    opened = webbrowser.open(path.as_uri())
    print(f"Opened {path}" if opened else f"No browser could be started. Open {path} in one.")
    return path

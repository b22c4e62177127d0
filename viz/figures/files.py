"""A figure as the bytes of a file."""

import os

from model.support.errors import HeedmapError
from model.support.files import checked_path, write_atomically
from viz.figures.layout import lay_out
from viz.figures.panel import HeadPanel
from viz.figures.pdf import as_pdf
from viz.figures.svg import as_svg

WRITERS = {"svg": as_svg, "pdf": as_pdf}


def save_figure(panel: HeadPanel, size: str, path: str | os.PathLike[str]) -> None:
    path = checked_path(path)
    if not (write := WRITERS.get(path.suffix.lower()[1:])):
        raise HeedmapError(f"A figure is saved as SVG or PDF. End {path.name!r} in .svg or .pdf.")
    write_atomically(path, write(panel, lay_out(panel, size)))

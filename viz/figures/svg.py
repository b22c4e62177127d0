"""A figure as SVG: rectangles and text, with no bitmap, script or style sheet."""

from html import escape

from viz.figures.layout import Layout
from viz.figures.marks import FRAME_WIDTH, Box, Mark, all_marks
from viz.figures.panel import HeadPanel
from viz.figures.text_metrics import FAMILY, cleaned


def _short(number: float) -> str:
    return f"{round(number, 2):g}"


def _element(mark: Mark) -> str:
    x, y = _short(mark.x), _short(mark.y)
    if isinstance(mark, Box):
        outline = f'fill="none" stroke-width="{FRAME_WIDTH}" stroke'
        return (
            f'<rect x="{x}" y="{y}" width="{_short(mark.width)}" height="{_short(mark.height)}" '
            f'{"fill" if mark.filled else outline}="{mark.colour}"/>'
        )
    turn = f' transform="rotate(-90 {x} {y})"' if mark.turned else ""
    return (
        f'<text x="{x}" y="{y}" font-size="{_short(mark.size)}" text-anchor="{mark.anchor}" '
        f'fill="{mark.colour}"{turn}>{escape(mark.text)}</text>'
    )


def as_svg(panel: HeadPanel, layout: Layout) -> bytes:
    wide, high = _short(layout.width), _short(layout.height)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{wide}pt" height="{high}pt" '
        f'viewBox="0 0 {wide} {high}" font-family="{FAMILY}">',
        f"<title>{escape(cleaned(panel.title))}</title>",
        *map(_element, all_marks(panel, layout)),
        "</svg>\n",
    ]
    return "\n".join(lines).encode()

"""A figure as a one-page PDF of rectangles and text, with the fonts that it uses inside."""

import unicodedata

from fpdf import FPDF

from viz.figures.fonts import faces_for
from viz.figures.layout import Layout
from viz.figures.marks import FRAME_WIDTH, Box, Label, all_marks
from viz.figures.panel import HeadPanel
from viz.figures.text_metrics import cleaned, width

_ANCHORS = {"start": 0, "middle": 0.5, "end": 1}
_CELL_BASELINE = 0.3  # fpdf sets a cell's baseline this many ems below its middle


def _needs_shaping(text: str) -> bool:
    """Scripts that run from right to left, or that have marks which join their letters."""
    return any(
        unicodedata.bidirectional(c) in ("R", "AL") or unicodedata.category(c)[0] == "M"
        for c in text
    )


def _write(pdf: FPDF, label: Label) -> None:
    pdf.set_font(size=label.size)
    pdf.set_text_color(label.colour)
    pdf.set_text_shaping(_needs_shaping(label.text))
    pdf.set_stretching(100)
    natural = pdf.get_string_width(label.text)
    drawn = min(natural, 1.05 * width(label.text, label.size))  # a wider font must still fit
    pdf.set_stretching(100 * drawn / natural if natural else 100)
    with pdf.rotation(90 * label.turned, label.x, label.y):
        pdf.x = label.x - _ANCHORS[label.anchor] * drawn
        pdf.y = label.y - (_CELL_BASELINE + 0.5) * label.size
        pdf.cell(drawn or None, label.size, label.text)


def as_pdf(panel: HeadPanel, layout: Layout) -> bytes:
    marks = list(all_marks(panel, layout))
    faces = faces_for(mark.text for mark in marks if isinstance(mark, Label))
    pdf = FPDF(unit="pt", format=(layout.width, layout.height))
    pdf.set_title(cleaned(panel.title))
    pdf.alias_nb_pages("")  # or a token spelled "{nb}" would become the number of pages
    pdf.set_auto_page_break(False)
    pdf.set_margin(0)
    pdf.c_margin = 0
    pdf.add_page()
    families = [f"face{number}" for number in range(len(faces))]
    for family, (path, number) in zip(families, faces, strict=True):
        pdf.add_font(family, fname=path, collection_font_number=number)
    pdf.set_font(families[0])
    pdf.set_fallback_fonts(families[1:])
    pdf.set_line_width(FRAME_WIDTH)
    for mark in marks:
        if isinstance(mark, Box):
            (pdf.set_fill_color if mark.filled else pdf.set_draw_color)(mark.colour)
            pdf.rect(mark.x, mark.y, mark.width, mark.height, "F" if mark.filled else "D")
        elif mark.text:
            _write(pdf, mark)
    return bytes(pdf.output())

"""What the Figure dialog asks. It sends the cells on its screen, so no model is needed."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from model.support.errors import HeedmapError
from viz.answers.question import PlainQuestion, Questions
from viz.figures.panel import HeadPanel
from viz.wire import Packed, pack

LONGEST_TEXT = 200
Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]
Labels = Annotated[tuple[Text, ...], Meta(min_length=1, max_length=2048)]


class FigureHeader(Struct, rename="camel"):
    inches: tuple[float, float]
    type_size: float
    stride: int  # one token in this many has a label


@dataclass(frozen=True, kw_only=True)
class Figure(PlainQuestion):
    format: Literal["svg", "pdf"]
    size: Text
    title: Text
    names: Annotated[tuple[Text, ...], Meta(max_length=256)]
    rows: Labels
    columns: Labels
    cells: bytes  # float32 [heatmap, row, column], and negative where masked
    legend: Text
    numbers: bool = True

    def answer(self) -> Packed[FigureHeader]:
        from viz.figures.files import WRITERS  # fpdf is slow to import
        from viz.figures.layout import lay_out

        shape = (len(self.names) or 1, len(self.rows), len(self.columns))
        if len(self.cells) != 4 * np.prod(shape):
            raise HeedmapError("The figure's cells do not match its labels. Reload the page.")
        cells = np.frombuffer(self.cells, "<f4").reshape(shape)
        masked = cells < 0
        panel = HeadPanel(
            self.title,
            self.names,
            self.rows,
            self.columns,
            np.where(masked, 0, cells),
            masked,
            legend=self.legend,
            numbers=self.numbers,
        )
        layout = lay_out(panel, self.size)
        inches = layout.width / 72, layout.height / 72
        header = FigureHeader(inches, layout.type_size, layout.stride)
        content = WRITERS[self.format](panel, layout)
        return pack(header, {"file": np.frombuffer(content, np.uint8)})

    def seconds(self) -> float:
        return (2 if self.format == "pdf" else 0.02) + len(self.cells) * 5e-6


QUESTIONS: Questions = {"figure": Figure}

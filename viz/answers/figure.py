"""What the Figure dialog asks. It sends the cells on its screen, so no model is needed."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from model.support.errors import HeedmapError
from viz.answers.question import PlainQuestion, Questions
from viz.figures.panel import HeadPanel
from viz.wire import pack

Text = Annotated[str, Meta(max_length=200)]
Labels = Annotated[tuple[Text, ...], Meta(min_length=1, max_length=2048)]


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

    def answer(self) -> bytes:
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
        )
        layout = lay_out(panel, self.size)
        header = {
            "inches": [layout.width / 72, layout.height / 72],
            "typeSize": layout.type_size,
            "stride": layout.stride,
        }
        content = WRITERS[self.format](panel, layout)
        return pack(header, {"file": np.frombuffer(content, np.uint8)})

    def seconds(self) -> float:
        return (2 if self.format == "pdf" else 0.02) + len(self.cells) * 5e-6


QUESTIONS: Questions = {"figure": Figure}

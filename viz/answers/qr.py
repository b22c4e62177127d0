"""What the Share dialog asks."""

import io
from dataclasses import dataclass

from model.support.errors import HeedmapError
from viz.answers.question import PlainQuestion, Questions

MOST_QR_BYTES = 2000


@dataclass(frozen=True, kw_only=True)
class QrCode(PlainQuestion):
    text: str = ""

    def answer(self) -> bytes:
        import segno  # slow to import in a browser

        if len(self.text.encode()) > MOST_QR_BYTES:
            raise HeedmapError("This link is too long for a QR code. Copy it instead.")
        image = io.BytesIO()
        segno.make_qr(self.text, error="l").save(image, kind="png", scale=6)
        return image.getvalue()

    def seconds(self) -> float:
        return min(len(self.text), MOST_QR_BYTES) / 10_000


QUESTIONS: Questions = {"qr": QrCode}

"""Every question that the server answers, by the name that the browser asks it by."""

import io
from dataclasses import dataclass

import segno

from model.support.errors import HeedmapError
from viz.answers import chat, figure, lab, lesson, views
from viz.answers.question import PlainQuestion, Questions
from viz.export.lesson import LessonFile

MOST_QR_BYTES = 2000


@dataclass(frozen=True, kw_only=True)
class QrCode(PlainQuestion):
    text: str = ""

    def answer(self) -> bytes:
        if len(self.text.encode()) > MOST_QR_BYTES:
            raise HeedmapError("This link is too long for a QR code. Copy it instead.")
        image = io.BytesIO()
        segno.make_qr(self.text, error="l").save(image, kind="png", scale=6)
        return image.getvalue()

    def seconds(self) -> float:
        return min(len(self.text), MOST_QR_BYTES) / 10_000


QUESTIONS: Questions = {
    **views.QUESTIONS,
    **lesson.QUESTIONS,
    **chat.QUESTIONS,
    **lab.QUESTIONS,
    **figure.QUESTIONS,
    "lesson": LessonFile,
    "qr": QrCode,
}

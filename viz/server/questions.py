"""Every question that the server answers, by the name that the browser asks it by."""

import io
from dataclasses import dataclass
from typing import Annotated, TypeVar

import msgspec
import segno
from msgspec import Meta

from model.support.errors import HeedmapError
from viz.answers import chat, figure, homework, lab, lesson, survey, views
from viz.answers.question import ModelQuestion, PlainQuestion, Questions, Subject
from viz.export.lesson import LessonFile
from viz.export.page import explore_html

T = TypeVar("T")
MOST_QR_BYTES = 2000


@dataclass(frozen=True, kw_only=True)
class PageFile(ModelQuestion):
    link: Annotated[str, Meta(max_length=4000)] = ""  # the view that it opens on

    def answer(self, subject: Subject) -> bytes:
        return explore_html(subject.trace(self.request), self.link, subject.backend).encode()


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
    **survey.QUESTIONS,
    **figure.QUESTIONS,
    **homework.QUESTIONS,
    "page": PageFile,
    "lesson": LessonFile,
    "qr": QrCode,
}


def decoded(body: bytes | bytearray, expected: type[T]) -> T:
    """Typed decoding stops at the first wrong value, so a malformed body costs little."""
    try:
        return msgspec.json.decode(body, type=expected)
    except msgspec.ValidationError as error:
        raise HeedmapError(f"An option has a wrong value. {error}.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise HeedmapError("The request is not valid JSON. Reload the page.") from None

"""Every question that the server answers, by the name that the browser asks it by."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from viz.answers import chat, figure, homework, lab, lesson, qr, survey, views
from viz.answers.question import ModelQuestion, Questions, Subject
from viz.export.lesson import LessonFile
from viz.export.page import explore_html


@dataclass(frozen=True, kw_only=True)
class PageFile(ModelQuestion):
    link: Annotated[str, Meta(max_length=4000)] = ""  # the view that it opens on

    def answer(self, subject: Subject) -> bytes:
        return explore_html(subject.trace(self.request), self.link, subject.backend).encode()


QUESTIONS: Questions = {
    **views.QUESTIONS,
    **lesson.QUESTIONS,
    **chat.QUESTIONS,
    **lab.QUESTIONS,
    **survey.QUESTIONS,
    **figure.QUESTIONS,
    **homework.QUESTIONS,
    **qr.QUESTIONS,
    "page": PageFile,
    "lesson": LessonFile,
}

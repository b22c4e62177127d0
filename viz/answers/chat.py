"""What the lesson's second part asks of its chat model."""

from typing import TYPE_CHECKING

from model.trace.request import Request, Search
from viz import bundle
from viz.answers.question import ModelQuestion, Questions, Subject
from viz.wire import pack

if TYPE_CHECKING:
    from model.backends.base import Description

CHAT_MODEL = "SmolLM2-135M-Instruct"
PHRASE = "violin pepper cloud ladder moss tiger coin"
REPLY_TOKENS = 16
MOST_MESSAGE_BYTES = 240  # a longer message is cut, and the lesson says so


def as_message(text: str) -> Request:
    start = text.encode()[:MOST_MESSAGE_BYTES].decode(errors="ignore")
    return Request(start, chat=True, search=Search(max_new_tokens=REPLY_TOKENS))


class ChatTrace(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        return bundle.means(subject.trace(as_message(self.request.text)))


class ChatFacts(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        from model.analysis.chat_anatomy import chat_facts

        trace = subject.trace(as_message(self.request.text))
        header, arrays = chat_facts(subject.backend, trace)
        return pack(header | {"cut": trace.request.text != self.request.text}, arrays)

    def extra_runs(self, about: "Description") -> float:
        return 0.5


class Copying(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        from model.analysis.copying import copying_facts, said_twice

        trace = subject.trace(said_twice(subject.backend, self.request.text))
        return pack(*copying_facts(subject.backend, trace))


QUESTIONS: Questions = {"chat-trace": ChatTrace, "chat": ChatFacts, "copying": Copying}

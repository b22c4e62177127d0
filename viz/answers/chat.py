"""What the lesson's second part asks of its chat model."""

from model.analysis.facts import ChatHeader, CopyingHeader
from model.support.errors import HeedmapError
from model.trace.request import Request, Search
from viz import bundle
from viz.answers.question import ModelQuestion, Questions, Subject
from viz.wire import Packed, pack

CHAT_MODEL = "SmolLM2-135M-Instruct"
PHRASE = "violin pepper cloud ladder moss tiger coin"
REPLY_TOKENS = 16
MOST_MESSAGE_BYTES = 240  # a longer message is cut, and the lesson says so


def as_message(text: str) -> Request:
    start = text.encode()[:MOST_MESSAGE_BYTES].decode(errors="ignore")
    return Request(start, chat=True, search=Search(max_new_tokens=REPLY_TOKENS))


class ChatTrace(ModelQuestion):
    def answer(self, subject: Subject) -> Packed[bundle.TraceHeader]:
        return bundle.means(subject.trace(as_message(self.request.text)))


class ChatFacts(ModelQuestion):
    def answer(self, subject: Subject) -> Packed[ChatHeader]:
        from model.analysis.chat_anatomy import chat_facts

        trace = subject.trace(as_message(self.request.text))
        header, arrays = chat_facts(subject.backend, trace)
        header.cut = trace.request.text != self.request.text
        return pack(header, arrays)


class Copying(ModelQuestion):
    def answer(self, subject: Subject) -> Packed[CopyingHeader]:
        from model.analysis.copying import HEADS_OFF, copying_facts, said_twice

        about, needed = subject.backend.description, 2 * max(HEADS_OFF)  # half are the controls
        if about.layers.get("decoder", 0) * about.heads.get("decoder", 0) < needed:
            raise HeedmapError(f"This step needs {needed} decoder heads. Use {CHAT_MODEL}.")
        trace = subject.trace(said_twice(subject.backend, self.request.text))
        return pack(*copying_facts(subject.backend, trace))


QUESTIONS: Questions = {"chat-trace": ChatTrace, "chat": ChatFacts, "copying": Copying}

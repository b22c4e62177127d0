"""What Explore, Decode and the Export menu ask."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from model.analysis.heads import rank_links
from model.trace.file import trace_bytes
from model.trace.request import Index, Kind
from viz import bundle
from viz.answers.question import ModelQuestion, PlainQuestion, Questions, Subject
from viz.export.page import explore_html
from viz.flow import pack_flow
from viz.lesson import load_captions
from viz.wire import pack

if TYPE_CHECKING:
    from model.backends.base import Description


class FirstView(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        return bundle.first_view(subject.trace(self.request))


@dataclass(frozen=True, kw_only=True)
class MoreArrays(ModelQuestion):
    names: Annotated[tuple[str, ...], Meta(max_length=256)] = ()

    def answer(self, subject: Subject) -> bytes:
        return bundle.more_arrays(subject.trace(self.request), self.names)


class Flow(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        return pack_flow(subject.trace(self.request), subject.backend)

    def extra_runs(self, about: "Description") -> float:
        return 0.7


@dataclass(frozen=True, kw_only=True)
class RankedLinks(ModelQuestion):
    kind: Kind = "encoder"
    query: Index = 0
    key: Index = 0

    def answer(self, subject: Subject) -> bytes:
        return pack(rank_links(subject.trace(self.request), self.kind, self.query, self.key))


@dataclass(frozen=True, kw_only=True)
class PageFile(ModelQuestion):
    link: Annotated[str, Meta(max_length=4000)] = ""  # the view that it opens on

    def answer(self, subject: Subject) -> bytes:
        return explore_html(subject.trace(self.request), self.link, subject.backend).encode()

    def extra_runs(self, about: "Description") -> float:
        return 3


class TraceFile(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        return trace_bytes(subject.trace(self.request))

    def extra_runs(self, about: "Description") -> float:
        return 1


@dataclass(frozen=True, kw_only=True)
class Captions(PlainQuestion):
    language: str = "en"

    def answer(self) -> bytes:
        return pack(load_captions(self.language))


QUESTIONS: Questions = {
    "trace": FirstView,
    "arrays": MoreArrays,
    "flow": Flow,
    "links": RankedLinks,
    "page": PageFile,
    "file": TraceFile,
    "captions": Captions,
}

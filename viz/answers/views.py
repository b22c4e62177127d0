"""What Explore, Decode and the Export menu ask."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated
from weakref import ref

from msgspec import Meta

from model.analysis.heads import HeadScore, rank_links
from model.trace.records import Trace
from model.trace.request import Index, Kind
from viz import bundle
from viz.answers.question import ModelQuestion, PlainQuestion, Questions, Subject
from viz.flow import FlowHeader, pack_flow
from viz.lesson import load_captions
from viz.wire import Packed, pack


@lru_cache(8)
def _first_view(cached: "ref[Trace]") -> Packed[bundle.TraceHeader]:
    """Packed once for a class that follows the lecturer. A weak reference keeps no trace."""
    trace = cached()
    assert trace is not None
    return bundle.first_view(trace)


class FirstView(ModelQuestion):
    def answer(self, subject: Subject) -> Packed[bundle.TraceHeader]:
        trace = subject.trace(self.request)
        return _first_view(ref(trace))


@dataclass(frozen=True, kw_only=True)
class MoreArrays(ModelQuestion):
    names: Annotated[tuple[str, ...], Meta(max_length=256)] = ()

    def answer(self, subject: Subject) -> Packed[None]:
        return bundle.more_arrays(subject.trace(self.request), self.names)


class Flow(ModelQuestion):
    def answer(self, subject: Subject) -> Packed[FlowHeader]:
        return pack_flow(subject.trace(self.request), subject.backend)


@dataclass(frozen=True, kw_only=True)
class RankedLinks(ModelQuestion):
    kind: Kind = "encoder"
    query: Index = 0
    key: Index = 0

    def answer(self, subject: Subject) -> Packed[list[HeadScore]]:
        return pack(rank_links(subject.trace(self.request), self.kind, self.query, self.key))


class TraceFile(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        from model.trace.file import trace_bytes

        return trace_bytes(subject.trace(self.request))


@dataclass(frozen=True, kw_only=True)
class Captions(PlainQuestion):
    language: str = "en"

    def answer(self) -> Packed[dict[str, str]]:
        return pack(load_captions(self.language))


QUESTIONS: Questions = {
    "trace": FirstView,
    "arrays": MoreArrays,
    "flow": Flow,
    "links": RankedLinks,
    "file": TraceFile,
    "captions": Captions,
}

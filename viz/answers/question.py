"""A question is a frozen dataclass of its arguments, with a method that answers it.

That method's return type, `Packed[T]`, becomes the browser's type: see viz/browser_types.py.

The server starts before torch has loaded, so answers import what needs torch when they run.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

import msgspec

from model.backends.locate import is_downloaded, load_backend
from model.support.errors import HeedmapError
from model.trace.records import Trace
from model.trace.request import Request

if TYPE_CHECKING:
    from model.backends.base import Backend

T = TypeVar("T")
_TRACES_KEPT = 4


class Subject:
    """The model that a question is about, under the name that the browser knows it by."""

    def __init__(self, name: str, backend: "Backend") -> None:
        self.name, self.backend = name, backend
        self._recent = lru_cache(_TRACES_KEPT)(self._run)

    def _run(self, request: Request) -> Trace:
        from model.trace.running import run_trace

        return run_trace(self.backend, request)

    def trace(self, request: Request) -> Trace:
        return self._recent(request)

    def bundled(self, name: str) -> "Subject":
        """One of the models that come with Heedmap."""
        return self if name == self.name else Subject(name, load_backend(name))

    def if_downloaded(self, name: str) -> "Subject | None":
        """A hub model, if this visitor may use it and it needs no download."""
        return Subject(name, load_backend(name)) if is_downloaded(name) else None


@dataclass(frozen=True, kw_only=True)
class PlainQuestion(ABC):
    """A question that needs no model."""

    @abstractmethod
    def answer(self) -> bytes: ...

    def seconds(self) -> float:
        """Roughly how long the answer takes. The server queues by it."""
        return 0.001


@dataclass(frozen=True, kw_only=True)
class ModelQuestion(ABC):
    model: str = ""
    request: Request = Request("")

    @abstractmethod
    def answer(self, subject: Subject) -> bytes: ...


Questions = dict[str, type[PlainQuestion] | type[ModelQuestion]]


def decoded(body: bytes | bytearray, expected: type[T]) -> T:
    """Typed decoding stops at the first wrong value, so a malformed body costs little."""
    try:
        return msgspec.json.decode(body, type=expected)
    except msgspec.ValidationError as error:
        raise HeedmapError(f"An option has a wrong value. {error}.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise HeedmapError("The request is not valid JSON. Reload the page.") from None

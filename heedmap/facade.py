"""The object that `heedmap.load` and `heedmap.wrap` return."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from model.analysis.effects import head_effects
from model.analysis.effects_options import EffectsOptions
from model.analysis.experiments import logit_lens
from model.analysis.finding import find_heads, find_links
from model.analysis.heads import HeadScore, Scorer
from model.analysis.survey import HeadSummary
from model.backends.base import Backend
from model.support.errors import HeedmapError
from model.trace.planning import read_request
from model.trace.records import Candidate, Trace
from model.trace.request import Request, checked, input_fields
from model.trace.running import run_trace
from model.trace.tokens import Token, label_tokens

if TYPE_CHECKING:
    from viz.notebook import LiveView


def _same_tokens(backend: Backend, trace: Trace) -> bool:
    """Whether the trace's ids mean to this model what they meant to the one that made it."""

    def spelled(tokens: Iterable[Token]) -> list[tuple[int, str]]:
        # A chat template may hold the day's date.
        return [(token.id, token.text.strip()) for token in tokens if not token.template]

    if any(token.id >= backend.vocab_size for token in trace.predicted):
        return False
    reading = read_request(backend, trace.request)
    written = backend.pieces([token.id for token in trace.predicted])
    now = (*label_tokens(reading.source), *label_tokens([*reading.opening, *written]))
    read = (token for stack in (trace.encoder, trace.decoder) if stack for token in stack.tokens)
    return spelled(now) == spelled((*read, *trace.predicted[-1:]))


class Model:
    """A network and its tokenizer, ready to trace. Safe to share between threads."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @property
    def name(self) -> str:
        return self._backend.description.name

    @property
    def languages(self) -> tuple[str, ...]:
        """The codes that a multilingual translator takes for `languages`."""
        return self._backend.description.languages

    def trace(
        self,
        text: str | Sequence[int] | Sequence[Mapping[str, str]],
        *,
        pair: str | None = None,
        languages: tuple[str, str] | None = None,
        target: str | Sequence[int] | None = None,
        carry_on: bool | None = None,
        max_new_tokens: int | None = None,
        strategy: str = "greedy",
        temperature: float = 1.0,
        top_k: int = 0,
        top_p: float = 1.0,
        seed: int = 0,
        beams: int = 4,
        ablate: Iterable[tuple[str, int, int]] = (),
        block: Iterable[tuple[str, int, int]] = (),
        positions: bool = True,
        scaling: bool = True,
        causal: bool = True,
    ) -> Trace:
        """Run the model on text, token ids or chat messages. docs/api.md explains each option."""
        if strategy != "sample" and (temperature, top_k, top_p) != (1.0, 0, 1.0):
            raise HeedmapError("temperature, top_k and top_p only apply with strategy='sample'.")
        if strategy != "beam" and beams != 4:
            raise HeedmapError("beams only applies with strategy='beam'.")
        fields = {
            "pair": pair or "",
            "languages": languages,
            "target": "" if target is None else target,
            "carry_on": carry_on,
            "search": {
                "strategy": strategy,
                "max_new_tokens": max_new_tokens,
                "temperature": temperature,
                "top_k": top_k,
                "top_p": top_p,
                "seed": seed,
                "beams": beams,
            },
            "switches": {
                "ablate": ablate,
                "block": block,
                "positions": positions,
                "scaling": scaling,
                "causal": causal,
            },
        }
        return run_trace(self._backend, checked(fields | input_fields(text), Request))

    def find_heads(
        self, pattern: str | Scorer, text: str | Iterable[str] | Trace | None = None
    ) -> list[HeadSummary]:
        """Rank the heads by a pattern, best first, on built-in text, one text, many, or a trace.

        The pattern is a name, or a function (attention, trace) that gives a number for each head.
        """
        return find_heads(self._backend, pattern, text)

    def find_links(
        self, text: str | Trace, query: int | str, key: int | str, kind: str | None = None
    ) -> list[HeadScore]:
        """Rank the heads by their weight from one token to another: each a word or a position."""
        return find_links(text if isinstance(text, Trace) else self.trace(text), query, key, kind)

    def head_effects(
        self,
        text: str | Trace,
        method: str = "zero",
        *,
        answer: str | None = None,
        against: str | None = None,
        other: str | None = None,
        on_progress: Callable[[float], object] | None = None,
    ) -> list[HeadScore]:
        """Each head's effect on an answer, largest first. docs/lab.md explains the methods."""
        if on_progress is not None and not callable(on_progress):
            raise HeedmapError("on_progress must be a function of the share done, such as print.")
        asked = {"method": method, "answer": answer, "against": against, "other": other}
        given = {name: value for name, value in asked.items() if value is not None}
        options = checked(given, EffectsOptions)
        run = self._own(text) if isinstance(text, Trace) else checked(input_fields(text), Request)
        return head_effects(self._backend, run, options, on_progress)

    def logit_lens(self, text: str | Trace) -> list[list[Candidate]]:
        """[layer][step]: the token that would win if the decoder stopped after that layer."""
        trace = self._own(text) if isinstance(text, Trace) else self.trace(text)
        return logit_lens(self._backend, trace)

    def serve(
        self, *, host: str = "127.0.0.1", port: int | None = None, browser: bool = True
    ) -> None:
        """Start the app on this model, from a script. It returns after Ctrl-C."""
        from heedmap.serve import serve

        with contextlib.suppress(KeyboardInterrupt):
            serve(host, port, [self._backend], browser)

    def _own(self, trace: Trace) -> Trace:
        if trace.model != self.name:
            raise HeedmapError(
                f"That trace is of {trace.model}, and this model is {self.name}. Pass the text."
            )
        if not _same_tokens(self._backend, trace):
            raise HeedmapError(
                f"That trace was made by another {self.name}, whose vocabulary differs. Pass the "
                "text."
            )
        return trace

    @cached_property
    def _view(self) -> "LiveView":
        from viz.notebook import LiveView

        return LiveView(self._backend)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        self._view.forget()
        return self._view._repr_mimebundle_(**options)

    def __repr__(self) -> str:
        return f"<Model {self.name}>"

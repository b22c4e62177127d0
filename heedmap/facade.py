"""The object that `heedmap.load` returns."""

from collections.abc import Iterable, Mapping, Sequence

from model.analysis.experiments import find_heads
from model.analysis.heads import HeadScore
from model.backends.base import Backend
from model.support.errors import HeedmapError
from model.trace.records import Trace
from model.trace.request import Request, checked, input_fields
from model.trace.running import run_trace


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

    def find_heads(self, pattern: str, text: str | None = None) -> list[HeadScore]:
        """Rank the heads by a pattern, best first, on built-in probe text or on `text`."""
        return find_heads(self._backend, pattern, text)

    def __repr__(self) -> str:
        return f"<Model {self.name}>"

"""A Writer around a user's module. It keeps no cache: every step is a whole pass."""

import copy
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from model.backends.base import Description, Reading, Writer
from model.backends.live.calling import UserModule
from model.backends.live.heads import HeadEditor, ProductWatcher, Turn, locate_heads, other_path
from model.backends.live.vocabulary import UserVocabulary
from model.probe import Probe
from model.recording.recording import Recording
from model.support.errors import HeedmapError
from model.support.pausing import pause_point
from model.support.wording import counted
from model.trace.assembly import frozen
from model.trace.probes import Experiment, Recorder
from model.trace.records import Attention, Trace, checked_index
from model.trace.request import KINDS, MAX_NEW_TOKENS, Request, Switches
from model.trace.tokens import Piece, Token

USUAL_CONTINUATION = 20
MOST_POSITIONS = 2048  # that a recording takes
_RECORDING_BYTES = 1e9
_SMALL_BYTES = 64 * 2**20
_NOT_REACHED = "Heedmap can switch off your module's heads, but the rest is changed in its code"
_NO_HEADS = "Heedmap did not find where each of your module's heads puts out its values"


def _whole_number(value: object, name: str, least: int, meaning: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise HeedmapError(f"`{name}` cannot be {value!r:.60}. Give {meaning}.")
    return int(value)


def wrap_module(
    module: Any, encode: Any, decode: Any, context: Any, forward: Any, start: Any, end: Any
) -> "LiveModule":
    """Check the arguments of `heedmap.wrap`."""
    if not isinstance(module, nn.Module):
        raise HeedmapError(f"wrap() needs a torch.nn.Module, not {type(module).__name__}.")
    if any(map(nn.parameter.is_lazy, module.parameters())):
        raise HeedmapError("The module has lazy layers with no weights yet. Call it once first.")
    pairs = [each if isinstance(each, tuple | list) else (each, each) for each in (encode, decode)]
    if not all(len(pair) == 2 and all(map(callable, pair)) for pair in pairs):
        raise HeedmapError(
            "To run your own module, wrap() needs encode=, a function from text to a list of ids, "
            "and decode=, one from ids to text."
        )
    if forward is not None and not callable(forward):
        raise HeedmapError("`forward` must be a function from ids to logits.")
    context = _whole_number(context, "context", 2, "the most positions that the module takes")
    start, end = (
        None if value is None else _whole_number(value, name, 0, f"the {name} token's id")
        for name, value in (("start", start), ("end", end))
    )
    reads, writes = ((pairs[0][side], pairs[1][side]) for side in (0, 1))
    if reads != writes and start is None:
        raise HeedmapError("Two vocabularies need an encoder-decoder. Give its start= id too.")
    output = UserVocabulary(*writes, {start, end} - {None})
    source = output if reads == writes else UserVocabulary(*reads, ())
    return LiveModule(UserModule(module, forward), source, output, context, start, end)


class LiveModule(Writer):
    def __init__(
        self,
        user: UserModule,
        source: UserVocabulary,
        output: UserVocabulary,
        context: int,
        start: int | None,
        end: int | None,
    ) -> None:
        super().__init__()
        self._user, self._source, self._output, self._start = user, source, output, start
        self._weights = user.fingerprint()
        self.network = nn.Module()  # not the user's, as replay.py changes its layers' classes
        self.end_ids, self.spaces_words = () if end is None else (end,), output.spaces_words
        examples = source.examples(context - 1 if start is None else context)
        text = source.encode(examples[0])[: min(context, 7)]
        if not text:
            raise HeedmapError(f"encode gave no ids for {examples[0]!r}, which decode wrote.")
        if start is None:
            rows: tuple[list[int], list[int]] = [], text
        else:
            rows = text, [start, *output.continuation(output.examples(context)[0])][:context][:5]
        self.vocab_size = user.logits(*rows).shape[-1]
        self._check_width(max(*rows[1], *self.end_ids, 0))

        results: dict[Turn, Tensor] = {}
        keeper = ProductWatcher(lambda turn, result: results.setdefault(turn, result.clone()))
        recording = Recording(user.module, _RECORDING_BYTES)
        user.logits(*rows, recording, keeper)
        seen = recording.trace(causal=True)
        if set(seen.kinds) != ({"decoder"} if start is None else set(KINDS)):
            wanted = (
                "a decoder alone" if start is None else "an encoder, a decoder and cross-attention"
            )
            raise HeedmapError(
                f"{user.name} has {' and '.join(seen.kinds)} attention, and wrap() "
                f"with{'out' * (start is None)} start= expects {wanted}. heedmap.record draws any "
                "module."
            )
        self._products = locate_heads(seen.attentions, results)
        self._counts = {line: keeper.counts[line] for line, _ in self._products}
        self._layout = [(each.kind, each.layer, len(each.weights)) for each in seen.attentions]
        self.kv_heads = {(kind, layer): heads for kind, layer, heads in sorted(self._layout)}
        self.output_grams = {}
        self.hidden = {
            "positions": "Heedmap sees your module's attention, and not its embeddings.",
            "value": "Heedmap does not see the matrix that carries values out of your heads.",
            "lens": "Heedmap does not know which of your layers turn a vector into logits.",
        }
        refusals = dict.fromkeys(("block", "positions", "scaling", "causal"), _NOT_REACHED)
        self.description = Description(
            name=user.name,
            title=user.name,
            task="continue" if start is None else "translate",
            layers={kind: len(seen.layers(kind)) for kind in seen.kinds},
            heads={kind: max(len(a.weights) for a in seen.layers(kind)) for kind in seen.kinds},
            scheme="unknown",
            max_tokens=min(context, MOST_POSITIONS),
            examples=examples,
            knows_english=False,
            small=self.size_in_bytes < _SMALL_BYTES,
            vocabulary=output.fingerprint,
            refusals=refusals
            if self._products
            else dict.fromkeys([*refusals, "ablate"], _NO_HEADS),
        )

    def _check_width(self, highest_id: int) -> None:
        """A module that stops before its output layer returns vectors that look like logits."""
        tables = [
            m.weight.shape for m in self._user.module.modules() if isinstance(m, nn.Embedding)
        ]
        counts, widths = ({shape[axis] for shape in tables} for axis in (0, 1))
        if highest_id >= self.vocab_size or self.vocab_size in widths - counts:
            raise HeedmapError(
                f"{self._user.name} returns {counted(self.vocab_size, 'number')} for a position, "
                "which is not one for each token. Check the ids, or give wrap() a forward= "
                "function that applies the output layer."
            )

    @property
    def size_in_bytes(self) -> int:
        return sum(parameter.nbytes for parameter in self._user.module.parameters())

    @property
    def shared_ids(self) -> int:
        same = self._source is self._output
        return self.vocab_size if same else min(self.vocab_size, self._source.known)

    def current(self) -> Self:
        if (weights := self._user.fingerprint()) == self._weights:
            return self
        changed = copy.copy(self)
        changed._weights = weights
        return changed

    def read_input(self, request: Request) -> Reading:
        ids, context = request.ids or self._source.encode(request.text), self.description.max_tokens
        if not ids:
            raise HeedmapError("encode gave no ids for this text. Type words that it knows.")
        if len(ids) > context:
            raise self.too_long(f"{len(ids)} tokens")
        if request.ids and self._source is self._output:
            checked_index(max(ids), self.vocab_size, "token id")
        pieces = tuple(self._source.pieces(ids))
        if self._start is not None:
            return Reading(pieces, (self.piece(self._start),))
        asked, room = request.search.max_new_tokens, context - len(ids) + 1
        if room >= (USUAL_CONTINUATION if asked is None else asked):
            return Reading((), pieces)
        most = counted(context, "token")
        note = f"The module reads at most {most}, so it can write {room} after this text."
        return Reading((), pieces, notes=(note,))

    def read_target(self, text: str) -> list[int]:
        ids = self._output.continuation(text)
        return [checked_index(token, self.vocab_size, "token id") for token in ids]

    def piece(self, token: int) -> Piece:
        return self._output.piece(token)

    def pieces(self, ids: Sequence[int]) -> list[Piece]:
        return self._output.pieces(ids)

    def output_limits(self, reading: Reading) -> tuple[int, int]:
        most = min(MAX_NEW_TOKENS, self.description.max_tokens - len(reading.opening) + 1)
        return 2 * len(reading.source) + 10 if reading.source else USUAL_CONTINUATION, most

    def start(self, reading: Reading, probe: Probe, copies: int = 1) -> "_Decoder":
        return _Decoder(self, [piece.id for piece in reading.source], probe)

    def layer_logits(self, reading: Reading, trace: Trace) -> Tensor:
        raise HeedmapError(self.hidden["lens"])

    def editor(self, probe: Probe, copies: int, longest: int) -> HeadEditor | None:
        """None for a probe that has no use for z, since watching operations is slow."""
        idle = type(probe) in (Experiment, Recorder) and not vars(probe)["switches"].ablate
        return None if idle else HeadEditor(self._products, probe, copies, longest)

    def run(
        self,
        source: Sequence[int],
        ids: Sequence[int],
        editor: HeadEditor | None,
        row: int = 0,
        recording: Recording | None = None,
    ) -> Tensor:
        """One pass. The logits are [position, vocabulary], or the last position's alone."""
        pause_point()
        watcher = editor and editor.watcher(row, len(source), len(ids))
        watching: list[AbstractContextManager[object]] = [w for w in (recording, watcher) if w]
        logits = self._user.logits(source, ids, *watching)
        if watcher and any(watcher.counts[line] != n for line, n in self._counts.items()):
            raise other_path()
        return logits

    def watch(self, source: Sequence[Token], read: Sequence[Token], switches: Switches) -> Trace:
        editor = self.editor(Experiment(switches), 1, len(read))
        recording = Recording(self._user.module, _RECORDING_BYTES)
        self.run([t.id for t in source], [t.id for t in read], editor, recording=recording)
        labels = ([token.label for token in each] for each in (source, read) if each)
        seen = recording.trace(*labels, causal=True)
        if [(a.kind, a.layer, len(a.weights)) for a in seen.attentions] != self._layout:
            raise other_path()
        layers = (_switched(each, switches) for kind in KINDS for each in seen.layers(kind))
        # A model that writes is never meant to see the future.
        notes = tuple(note.partition(" If it is meant to see")[0] for note in seen.notes)
        hidden = seen.hidden | self.hidden
        return replace(seen, attentions=tuple(layers), notes=notes, hidden=hidden)


def _switched(layer: Attention, switches: Switches) -> Attention:
    """The recorder works z out from the weights, so it does not know that a head is off."""
    if layer.z is None:
        return layer
    z = Experiment(switches).edit((layer.kind, layer.layer), "z", torch.tensor(layer.z)[None])
    return replace(layer, z=frozen(z[0]))


class _Decoder:
    def __init__(self, backend: LiveModule, source: list[int], probe: Probe) -> None:
        self.backend, self.source, self.probe = backend, source, probe
        self.ids: Tensor | None = None  # [batch, token]: all that it has read

    def feed(self, ids: Tensor, keep: int) -> Tensor:
        self.ids = ids if self.ids is None else torch.cat([self.ids, ids], dim=1)
        editor = self.backend.editor(self.probe, *self.ids.shape)
        rows = enumerate(self.ids.tolist())
        logits = torch.stack([self._last(each, keep, editor, row) for row, each in rows])
        if logits.softmax(dim=-1).isnan().any():
            raise HeedmapError(
                "The module's logits hold NaN or infinity, so no token can be chosen. "
                "heedmap.record names the layer where that begins."
            )
        return logits

    def _last(self, ids: list[int], keep: int, editor: HeadEditor | None, row: int) -> Tensor:
        """[keep, vocabulary]: each prediction as it is when the later tokens are not yet there."""

        def on_first(count: int) -> Tensor:
            return self.backend.run(self.source, ids[:count], editor, row)

        whole, shortest = on_first(len(ids)), len(ids) - keep + 1
        # One pass will not do if it predicts at the last position only, or if it sees the future.
        if keep == 1 or (
            len(whole) > 1 and torch.allclose(on_first(shortest)[-1], whole[-keep], 1e-5, 1e-4)
        ):
            return whole[-keep:]
        return torch.stack([on_first(count)[-1] for count in range(shortest, len(ids) + 1)])

    def reorder(self, rows: Tensor) -> None:
        assert self.ids is not None
        self.ids = self.ids[rows]

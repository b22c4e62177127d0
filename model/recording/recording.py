"""`heedmap.record`: watch a user's module as its owner calls it, and make a Trace of that."""

import inspect
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Self

from torch import nn

from model.recording.callers import Recordable
from model.recording.explain import Heads, explain, side_by_side
from model.recording.findings import Problem, as_notes, listed
from model.recording.follower import Follower
from model.recording.kinds import sort_layers
from model.recording.labels import as_labels, as_tokens, could_name, running_text
from model.recording.review import LOST_ROWS, Shown, layer_name, review
from model.recording.timeline import Layer, Timeline
from model.recording.watcher import Watcher
from model.recording.weights import read_only
from model.support.errors import HeedmapError
from model.support.wording import counted
from model.trace.records import Attention, Panel, Trace, checked_index
from model.trace.request import Kind, Request
from model.trace.tokens import Token

Argument = Literal["tokens", "target_tokens"]
PADDING = "<pad>"
_HIDDEN: dict[Panel, str] = {
    "positions": "A recording holds a module's attention, and not its embeddings.",
    "value": "A recording does not hold the matrix that carries values out of their heads.",
}


class Recording:
    """Records the thread that enters it, until it leaves. The module is not touched."""

    def __init__(self, module: Recordable, max_bytes: float) -> None:
        if isinstance(owner := getattr(module, "__self__", None), nn.Module):
            module = owner
        if not (isinstance(module, nn.Module) or inspect.isfunction(module)):
            raise HeedmapError(
                f"heedmap.record takes a torch.nn.Module or a function, and not a "
                f"{type(module).__name__}. Pass the network, and call it in the `with` block."
            )
        if not isinstance(max_bytes, int | float) or not max_bytes > 0:
            raise HeedmapError(f"`max_bytes` cannot be {max_bytes!r}. Give a number such as 4e9.")
        self._module, self._title = module, ""
        self._timeline = Timeline(max_bytes)
        self._problems: dict[str, str] = {}  # module -> why its attention could not be read
        self._running: tuple[AbstractContextManager[object], Follower] | None = None

    def __enter__(self) -> Self:
        if self._running:
            raise HeedmapError("This recording is running. Make another with heedmap.record.")
        self._timeline, self._problems = Timeline(self._timeline.budget.max_bytes), {}
        follower = Follower(self._module, self._timeline, self._problems)
        watcher: AbstractContextManager[object] = Watcher(follower)
        self._title, self._running = follower.callers.title, (watcher, follower)
        watcher.__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        assert self._running
        (watcher, follower), self._running = self._running, None
        watcher.__exit__(*exception)
        follower.finish()
        if isinstance(error := exception[1], RuntimeError) and "new Tensor subclass" in str(error):
            raise HeedmapError(
                "Torch cannot make a subclass of Tensor, as causal_lower_right does, while it is "
                "recorded. Make that tensor beforehand, or use a plain mask."
            ) from error

    def trace(
        self,
        tokens: Any = None,
        target_tokens: Any = None,
        *,
        item: int = 0,
        causal: bool | None = None,
    ) -> Trace:
        """One item of the batch. `causal` says whether the module should hide the future."""
        return self.reviewed(tokens, target_tokens, item, causal)[0]

    @property
    def items(self) -> int:
        """The size of the batch, as the first layer of attention saw it."""
        return next((layer.series[0].calls[-1].items for layer in self._timeline.layers()), 0)

    def reviewed(
        self, tokens: Any, target_tokens: Any, item: int, causal: bool | None
    ) -> tuple[Trace, list[Problem]]:
        """The trace, and its notes on the module with their codes."""
        if causal not in (None, True, False):
            raise HeedmapError(f"`causal` cannot be {causal!r}. Give True, False or None.")
        layers, left_out = self._layers_with(item)
        parts = {layer: [explain(each.calls, item) for each in layer.series] for layer in layers}
        heads = {
            layer: side_by_side(found, len({s.calls[-1].scale for s in layer.series}) == 1)
            for layer, found in parts.items()
        }
        kinds = sort_layers(heads, causal)
        two_sided = set(kinds.values()) not in ({"encoder"}, {"decoder"})
        if not two_sided and target_tokens is not None and tokens is not None:
            raise HeedmapError(
                "`target_tokens` labels a second sequence, and only one was recorded. Leave it out."
            )
        given = {"tokens": tokens, "target_tokens": target_tokens}
        only: Argument = "tokens" if target_tokens is None else "target_tokens"
        sides: dict[Kind, tuple[Argument, Argument]] = {
            "encoder": ("tokens", "tokens") if two_sided else (only, only),
            "decoder": ("target_tokens", "target_tokens") if two_sided else (only, only),
            "cross": ("target_tokens", "tokens"),
        }
        labels: dict[Argument, tuple[Token, ...]] = {}
        whole: dict[Argument, tuple[Token, ...]] = {}  # with the last token written, if it is given
        for argument in dict.fromkeys(side for kind in kinds.values() for side in sides[kind]):
            axes = [
                (layer, heads[layer], axis)
                for layer, kind in kinds.items()
                for axis in (1, 0)
                if sides[kind][axis] == argument
            ]
            labels[argument], whole[argument] = _label(given[argument], argument, axes, item)

        shown, numbers = [], Counter[Kind]()
        for layer, kind in kinds.items():
            queries, keys = (labels[argument] for argument in sides[kind])
            if kind != "encoder" and "cross" in kinds.values():
                queries = whole[sides[kind][0]][-len(queries) :]  # what each step wrote, if known
            name = layer_name(layer, self._title)
            if heads[layer].mask.shape == (len(queries), len(keys)):
                scale = layer.series[0].calls[-1].scale
                made = _attention(heads[layer], scale, kind, numbers[kind], name, queries, keys)
                shown.append(Shown(layer, parts[layer], made))
            else:
                left_out.append(name)
            numbers[kind] += 1
        if not shown:
            raise HeedmapError("No one layer fits both lists of labels. Leave one of them out.")

        hidden = dict(_HIDDEN)
        if all(each.attention.q is None for each in shown):
            hidden["qkv"] = "No Q, K and V were found that reproduce these weights."
        labelled = two_sided and target_tokens is not None
        problems = review(shown, future=causal is not False)
        trace = Trace(
            model=self._title,
            request=Request(running_text(whole.get("tokens") or whole[only])),
            output=running_text(whole["target_tokens"]) if labelled else "",
            encoder=None,
            decoder=None,
            attentions=tuple(each.attention for each in shown),
            notes=tuple(map(str, (*problems, *self._remarks(left_out)))),
            hidden=hidden,
        )
        return trace, problems

    def _layers_with(self, item: int) -> tuple[list[Layer], list[str]]:
        """The layers that have this item, and the names of the others."""
        if not self._title:
            raise HeedmapError("Nothing was recorded. Write `with heedmap.record(module) as ...:`.")
        layers = self._timeline.layers()
        if not layers:
            raise HeedmapError(
                next(iter(self._problems.values()), None)
                or f"No attention was seen in {self._title}. Call it inside the `with` block, on "
                "the same thread, and check that it has a softmax whose weights mix its values. "
                "Attention on jagged tensors or in a custom kernel is not seen."
            )
        sizes = {layer: layer.series[0].calls[-1].items for layer in layers}
        checked_index(item, max(sizes.values()), "batch item")
        if item >= (budget := self._timeline.budget).items:
            cause, remedy = "Even one item does not fit", "a shorter input"
            if budget.items:
                cause = f"Only the first {budget.items} of the batch's items fit"
                remedy = f"item {item} by itself"
            raise HeedmapError(
                f"{cause} in the recording's {budget.max_bytes / 1e6:,g} MB. Record {remedy}, or "
                "give heedmap.record a larger max_bytes."
            )
        others = [layer_name(layer, self._title) for layer in layers if sizes[layer] <= item]
        return [layer for layer in layers if sizes[layer] > item], others

    def _remarks(self, left_out: Sequence[str]) -> list[str]:
        remarks = [f"{name} is left out. {problem}" for name, problem in self._problems.items()]
        every = [series for layer in self._timeline.layers() for series in layer.series]
        remarks += as_notes((series.module, LOST_ROWS) for series in every if series.lost_rows)
        if left_out:
            remarks.append(
                f"The attention in {listed(left_out)} is left out, because its sequence or batch "
                "is of another size. To see it, record that module alone."
            )
        if self._timeline.ran_again():
            remarks.append("The module ran more than once. Each layer's last run is shown.")
        return remarks


def _label(
    given: Any, argument: str, axes: Sequence[tuple[Layer, Heads, int]], item: int
) -> tuple[tuple[Token, ...], tuple[Token, ...]]:
    """The tokens that were read, and all that were given: the last one written is never read.

    `axes` has (layer, heads, axis) for each mask axis that runs over this sequence.
    """
    layer, heads, axis = axes[0]
    count = heads.mask.shape[axis]
    series = layer.series[0]
    generating = bool(series.replaces or len(series.calls) > 1)
    most = math.inf if series.continues else count + generating
    labels = as_labels(given, count, argument, item, most)
    tokens, ids = as_tokens(labels), series.calls[-1].ids
    if series.continues and ids is not None and given is not None:
        read = ids[item].tolist()
        if len(labels) > count + 1 and could_name(labels[-count - 1 : -1], read):
            return tokens[-count - 1 : -1], tokens  # the earliest have left the context
        if len(labels) == count and _one_late(labels, read):
            raise HeedmapError(
                f"`{argument}` is off by one: it ends with the last token written, which "
                f"{series.module} never read. Give the whole output."
            )
    if any(len(labels) == other.mask.shape[along] for _, other, along in axes):
        return tokens, tokens
    if generating and len(labels) == count + 1:
        return tokens[:-1], tokens
    if axis == 1 and 0 < len(labels) < count and not heads.mask[~heads.void, len(labels) :].any():
        tokens = as_tokens(labels + [PADDING] * (count - len(labels)))
        return tokens, tokens
    advice = "Give one for each, special tokens and padding included."
    if len(labels) == layer.series[0].calls[-1].items > 1:
        advice = f"Its batch does have {len(labels)} items: is batch_first set as you meant?"
    if any(other.series[0].lost_rows for other, *_ in axes):
        advice = f"In this recording {LOST_ROWS.claim}. Record one call with no cache."
    raise HeedmapError(
        f"`{argument}` has {counted(len(labels), 'label')}, and {layer.series[0].module} read "
        f"{counted(count, 'position')}. {advice}"
    )


def _one_late(labels: list[str], ids: list[int]) -> bool:
    spelled = [str(each) for each in ids]
    if labels[:-1] == spelled[1:]:
        return labels != spelled
    # Labels that never repeat may be positions, which say nothing of the ids.
    repeats = len(set(labels)) < len(labels)
    return repeats and could_name(labels[:-1], ids[1:]) and not could_name(labels, ids)


def _attention(
    heads: Heads,
    scale: float,
    kind: Kind,
    number: int,
    module: str,
    queries: tuple[Token, ...],
    keys: tuple[Token, ...],
) -> Attention:
    z, kv_heads = None, 0
    if heads.k is not None and heads.v is not None:
        z = heads.weights @ heads.v
        kv_heads = len({(k.tobytes(), v.tobytes()) for k, v in zip(heads.k, heads.v, strict=True)})
    q, k, v, z, bias = (
        None if each is None else read_only(each)
        for each in (heads.q, heads.k, heads.v, z, heads.bias)
    )
    return Attention(
        kind=kind,
        layer=number,
        q=q,
        k=k,
        v=v,
        scale=None if q is None else scale,
        mask=read_only(heads.mask),
        weights=read_only(heads.weights),
        z=z,
        queries=queries,
        keys=keys,
        bias=bias,
        kv_heads=kv_heads,
        module=module,
    )

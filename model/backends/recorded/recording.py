"""`heedmap.record`: watch a user's module as its owner calls it, and make a Trace of that."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Self

from torch import nn

from model.backends.recorded.explain import Heads, explain, side_by_side
from model.backends.recorded.findings import as_notes, listed
from model.backends.recorded.follower import Follower
from model.backends.recorded.kinds import sort_layers
from model.backends.recorded.labels import as_labels, as_tokens, running_text
from model.backends.recorded.review import LOST_ROWS, Shown, layer_name, review
from model.backends.recorded.timeline import Layer, Timeline
from model.backends.recorded.watcher import Watcher
from model.backends.recorded.weights import read_only
from model.support.errors import HeedmapError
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

    def __init__(self, module: nn.Module) -> None:
        if not isinstance(module, nn.Module):
            raise HeedmapError(
                f"heedmap.record takes a torch.nn.Module, and not a {type(module).__name__}. "
                "Pass the network itself, and call it inside the `with` block."
            )
        self._module, self._title = module, ""
        self._timeline = Timeline()
        self._problems: dict[str, str] = {}  # module -> why its attention could not be read
        self._running: tuple[AbstractContextManager[object], Follower] | None = None

    def __enter__(self) -> Self:
        if self._running:
            raise HeedmapError("This recording is running. Make another with heedmap.record.")
        self._timeline, self._problems = Timeline(), {}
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

    def trace(
        self,
        tokens: Any = None,
        target_tokens: Any = None,
        *,
        item: int = 0,
        causal: bool | None = None,
    ) -> Trace:
        """One item of the batch. `causal` says whether the module should hide the future."""
        if causal not in (None, True, False):
            raise HeedmapError(f"`causal` cannot be {causal!r}. Give True, False or None.")
        layers, left_out = self._layers_with(item)
        parts = {layer: [explain(each.looks, item) for each in layer.series] for layer in layers}
        heads = {
            layer: side_by_side(found, len({s.looks[-1].scale for s in layer.series}) == 1)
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
        for argument in dict.fromkeys(side for kind in kinds.values() for side in sides[kind]):
            axes = [
                (layer, heads[layer], axis)
                for layer, kind in kinds.items()
                for axis in (1, 0)
                if sides[kind][axis] == argument
            ]
            labels[argument] = _label(given[argument], argument, axes, item)

        shown, numbers = [], Counter[Kind]()
        for layer, kind in kinds.items():
            queries, keys = (labels[argument] for argument in sides[kind])
            name = layer_name(layer, self._title)
            if heads[layer].mask.shape == (len(queries), len(keys)):
                scale = layer.series[0].looks[-1].scale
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
        return Trace(
            model=self._title,
            request=Request(running_text(labels.get("tokens") or labels[only])),
            output=running_text(labels["target_tokens"]) if labelled else "",
            encoder=None,
            decoder=None,
            attentions=tuple(each.attention for each in shown),
            notes=(*review(shown, future=causal is not False), *self._remarks(left_out)),
            hidden=hidden,
        )

    def _layers_with(self, item: int) -> tuple[list[Layer], list[str]]:
        """The layers that have this item, and the names of the others."""
        if not self._title:
            raise HeedmapError("Nothing was recorded. Write `with heedmap.record(module) as ...:`.")
        layers = self._timeline.layers()
        if not layers:
            raise HeedmapError(
                next(iter(self._problems.values()), None)
                or f"No attention was seen in {self._title}. Call it inside the `with` block, on "
                "the same thread, and check that it has a softmax whose weights mix its values."
            )
        sizes = {layer: len(layer.series[0].looks[-1].weights) for layer in layers}
        checked_index(item, max(sizes.values()), "batch item")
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
) -> tuple[Token, ...]:
    """`axes` are those of every mask that runs over this sequence."""
    layer, heads, axis = axes[0]
    count = heads.mask.shape[axis]
    labels = as_labels(given, count, argument, item)
    if any(len(labels) == other.mask.shape[along] for _, other, along in axes):
        return as_tokens(labels)
    generating = layer.series[0].replaces or len(layer.series[0].looks) > 1
    if generating and len(labels) == count + 1:  # the last token written is never read
        return as_tokens(labels[:-1])
    if axis == 1 and 0 < len(labels) < count and not heads.mask[~heads.void, len(labels) :].any():
        return as_tokens(labels + [PADDING] * (count - len(labels)))
    advice = "Give one for each, special tokens and padding included."
    if len(labels) == len(layer.series[0].looks[-1].weights) > 1:
        advice = f"Its batch does have {len(labels)} items: is batch_first set as you meant?"
    raise HeedmapError(
        f"`{argument}` has {len(labels)} labels, and {layer.series[0].module} read {count} "
        f"positions. {advice}"
    )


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

"""Editing a head's output, z, inside code that takes no probe.

One pass keeps the result of every product, while the recorder works out each head's z. The
product that holds those numbers is that head's. Later passes know it by its line of code, and by
how many products that line has made before.
"""

import inspect
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from model.probe import Probe, Site
from model.support.errors import HeedmapError
from model.trace.records import Attention

Line = tuple[str, int]  # a file and a line number
Turn = tuple[Line, int]  # that line's nth product in a pass
_TORCH = os.path.dirname(torch.__file__) + os.sep
# Weights may also meet values in `(w * v).sum()`, or be divided by their total afterwards.
# With one key, einsum multiplies elementwise, and leaves axes of size 1 anywhere.
_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "matmul", "sum", "div", "mul"}
_NEAR = 0.03  # relative error, which allows for bfloat16


def _calling_line() -> Line:
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith((_TORCH, __file__)):
        frame = frame.f_back
    assert frame
    return frame.f_code.co_filename, frame.f_lineno


class ProductWatcher(TorchDispatchMode):
    """Hands `see` the result of each product, which it may write over."""

    def __init__(self, see: Callable[[Turn, Tensor], object]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._see, self.counts = see, Counter[Line]()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = func.__name__.partition(".")[0]
        if name in _PRODUCTS or "scaled_dot_product" in name:
            line = _calling_line()
            self.counts[line] += 1
            with _disable_current_modes():  # the recorder is not to take this for the user's work
                self._see((line, self.counts[line]), result[0] if type(result) is tuple else result)
        return result


@dataclass
class HeadProduct:
    """A product whose result, seen as [matrix, query, d_v], holds some of one layer's heads."""

    site: Site
    transposed: bool  # the code computes Vᵀ Wᵀ
    matrices: int
    width: int
    heads: dict[int, int] = field(default_factory=dict)  # matrix -> head


def _matrices(result: Tensor, transposed: bool, queries: int, width: int) -> Tensor | None:
    """A copy as [matrix, query, d_v], if the shape allows."""
    if result.ndim < 2 or not result.is_floating_point():
        return None
    result = result.mT if transposed else result
    fits = (queries == 1 or result.shape[-1] == width) and result.numel() % (queries * width) == 0
    return result.reshape(-1, queries, width).clone() if fits and result.numel() else None


def locate_heads(
    attentions: Sequence[Attention], results: Mapping[Turn, Tensor]
) -> dict[Turn, HeadProduct]:
    """Empty unless every head is found, and each in a place of its own."""
    products: dict[Turn, HeadProduct] = {}
    for layer in attentions:
        if layer.z is None:
            return {}
        site, z = (layer.kind, layer.layer), torch.tensor(layer.z)
        _, queries, width = z.shape
        places, rows = [], []
        for turn, result in results.items():
            for transposed in (False, True):
                if (found := _matrices(result, transposed, queries, width)) is not None:
                    places += [(turn, transposed, len(found), i) for i in range(len(found))]
                    rows.append(found.flatten(1).float().cpu())
        if not rows:
            return {}
        candidates = torch.cat(rows)  # [place, query * d_v]
        for head, wanted in enumerate(z.flatten(1)):
            distance, nearest = (candidates - wanted).norm(dim=1).nan_to_num(torch.inf).min(dim=0)
            turn, transposed, count, matrix = places[nearest]
            product = products.setdefault(turn, HeadProduct(site, transposed, count, width))
            if distance >= _NEAR * wanted.norm() or product.site != site or matrix in product.heads:
                return {}
            product.heads[matrix] = head
    return products


class HeadEditor:
    """Shows a probe each layer's z as [copy, head, query, d_v], and applies what it returns.

    The module runs one copy at a time, perhaps one head at a time, and perhaps on only the start
    of the text. So each product fills in its own part of that tensor, and takes that part back.
    """

    def __init__(
        self, products: Mapping[Turn, HeadProduct], probe: Probe, copies: int, longest: int
    ) -> None:
        self._products, self._probe, self._copies, self._longest = products, probe, copies, longest
        self._heads = Counter(each.site for each in products.values() for _ in each.heads)
        self._z: dict[Site, Tensor] = {}

    def watcher(self, copy: int, source: int, length: int) -> ProductWatcher:
        """For one pass over `source` and `length` tokens."""

        def edit(turn: Turn, result: Tensor) -> None:
            if not (product := self._products.get(turn)):
                return
            site, width = product.site, product.width
            queries, most = (source, source) if site[0] == "encoder" else (length, self._longest)
            found = _matrices(result, product.transposed, queries, width)
            if found is None or len(found) != product.matrices:
                raise other_path()
            if site not in self._z:
                self._z[site] = torch.zeros(self._copies, self._heads[site], most, width)
            z, matrices, heads = self._z[site], [*product.heads], [*product.heads.values()]
            z[copy, heads, :queries] = found[matrices].to(z)
            found[matrices] = self._probe.edit(site, "z", z)[copy, heads, :queries].to(found)
            target = result.mT if product.transposed else result
            target.copy_(found.reshape(target.shape))

        return ProductWatcher(edit)


def other_path() -> HeedmapError:
    return HeedmapError(
        "The module's attention ran differently from when it was wrapped, so its heads cannot be "
        "told apart. If its code or its layers have changed, call heedmap.wrap again."
    )

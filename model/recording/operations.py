"""What each of torch's basic operations does to the numbers that pass through it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from model.recording.provenance import Effect

# The names of the left and the right operand.
PRODUCTS = {
    "mm": ("self", "mat2"),
    "bmm": ("self", "mat2"),
    "mv": ("self", "vec"),
    "addmm": ("mat1", "mat2"),
    "addmv": ("mat", "vec"),
    "baddbmm": ("batch1", "batch2"),
}
SOFTMAXES = ("_softmax", "_safe_softmax", "exp")
FUSED_LAYERS = {"_transformer_encoder_layer_fwd": "src", "_native_multi_head_attention": "query"}
REDUCTIONS = ("sum", "mean", "_cdist_forward", "_euclidean_dist", "linalg_vector_norm")
UNIFORM_DRAWS = ("rand", "rand_like", "uniform")
COMPARISONS = ("gt", "ge", "lt", "le")
STORES = ("copy", "index_put", "index_copy")
COPIES = ("clone", "_to_copy")
_EFFECTS: dict[str, Effect] = {
    **dict.fromkeys(COPIES, "copy"),
    "add": "shift",
    "sub": "shift",
    "_log_softmax": "shift",
    "masked_fill": "mask",
    "where": "mask",
    "index_put": "mask",
    "fill": "mask",
    "div": "divide",
    "tanh": "tanh",
    "native_dropout": "drop",
}


def tensors_in(values: Iterable[Any]) -> list[Tensor]:
    found: list[Tensor] = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += tensors_in(value)
    return found


@dataclass
class Operation:
    spelled: str  # with a final "_" when it writes over its first argument
    arguments: dict[str, Any]
    read: list[Tensor]
    overwritten: Tensor | None = None  # that argument's old storage, if it held scores or weights

    @property
    def in_place(self) -> bool:
        return self.spelled.endswith("_") and not self.spelled.endswith("__")

    @property
    def name(self) -> str:
        return self.spelled.removesuffix("_")

    @property
    def is_kernel(self) -> bool:
        """One of the implementations of scaled_dot_product_attention, on any device."""
        return self.name.startswith("_scaled_dot_product_")

    def effect(self, main: Tensor) -> tuple[Effect, float]:
        """What it does to `main`, one of the tensors it reads, and by what factor."""
        if self.name in ("mul", "div"):
            first, second = self.arguments["self"], self.arguments["other"]
            other = second if first is main else first
            single = not isinstance(other, Tensor) or other.numel() == 1
            if single and (self.name == "mul" or (first is main and other != 0)):
                value = other.item() if isinstance(other, Tensor) else other
                if not isinstance(value, complex) and not self.arguments.get("rounding_mode"):
                    return "scale", float(value if self.name == "mul" else 1 / value)
        return _EFFECTS.get(self.name, "other"), 1.0


def broadcasts(shape: Sequence[int], to: Sequence[int]) -> bool:
    pairs = zip(reversed(shape), reversed(to), strict=False)
    return len(shape) <= len(to) and all(size in (1, wanted) for size, wanted in pairs)

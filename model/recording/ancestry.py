"""What a tensor was computed from, which tells self-attention from cross-attention."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from torch import Tensor

from model.recording.provenance import Provenance
from model.trace.records import Array


@dataclass(frozen=True)
class Ancestry:
    inputs: frozenset[int] = frozenset()  # the caller's tensors, and lookups in an embedding
    layer: int = 0  # the serial number of the newest attention layer upstream; 0 for none
    fixed: bool = True  # it comes from parameters and constants alone
    nan: str = ""  # if it holds NaN, the module in which that first appeared
    ids: Array | None = field(default=None, compare=False)  # the tokens that it stands for

    def same_sequence(self, keys: "Ancestry") -> bool:
        """Whether queries with this ancestry stand for the same tokens as the keys do."""
        if self.layer or keys.layer:
            return self.layer == keys.layer
        # Keys from a cache also descend from the inputs of earlier steps.
        return self.inputs <= keys.inputs and bool(self.inputs) == bool(keys.inputs)


def merged(parents: Sequence[Ancestry]) -> Ancestry:
    if len(parents) == 1:
        return parents[0]
    return Ancestry(
        frozenset().union(*(parent.inputs for parent in parents)),
        max((parent.layer for parent in parents), default=0),
        all(parent.fixed for parent in parents),
        next((parent.nan for parent in parents if parent.nan), ""),
        next((parent.ids for parent in parents if parent.ids is not None), None),
    )


@dataclass(frozen=True)
class Operand:
    """A tensor, with what was known of it when an operation read it."""

    tensor: Tensor
    provenance: Provenance
    ancestry: Ancestry
    parameter: bool = False  # the module's own, or a view of it

    def viewed(self, view: Tensor) -> "Operand":
        return Operand(view, self.provenance, self.ancestry, self.parameter)

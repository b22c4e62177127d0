"""How the heads' effects are to be measured. This module does not import torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from model.trace.request import Index

Method = Literal["zero", "patch", "direct"]


@dataclass(frozen=True)
class EffectsOptions:
    method: Method = "zero"
    answer: Annotated[str, Meta(max_length=4000)] = ""  # empty: the model's own output
    against: Annotated[str, Meta(max_length=4000)] = ""  # the answer's rival
    other: str = ""  # for "patch": the text that each head's output is taken from
    # The steps of the model's own output, from and up to, whose place the answer takes.
    place: tuple[Index, Index] | None = None

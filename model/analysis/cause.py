"""What a caller may ask about the causes of an answer. This module does not import torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

Method = Literal["zero", "patch", "direct"]


@dataclass(frozen=True)
class Cause:
    method: Method = "zero"
    answer: Annotated[str, Meta(max_length=4000)] = ""  # empty: the model's own output
    against: Annotated[str, Meta(max_length=4000)] = ""  # the answer's rival
    other: str = ""  # for "patch": the text that each head's output is taken from

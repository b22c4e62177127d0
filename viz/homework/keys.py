"""A task's right answer, and what else counts as it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from model.analysis.heads import HeadScore

_AS_TYPED = str.maketrans({"−": "-", "–": "-", "。": ".", "⁄": "/", "'": "", "’": ""})
_UNITS = "%|mb|megabytes|scores|cells|个|格|개"  # those that the tasks ask in
_QUANTITY = re.compile(rf"[=≈~]?(?P<top>[^/]+?)(/(?P<bottom>\d*[1-9]\d*))?(?P<unit>{_UNITS})?\.?")


def readings(typed: str) -> list[float]:
    """The numbers that this may mean. "1,208" has two, as a comma is a point to half the world."""
    text = "".join(unicodedata.normalize("NFKC", typed).translate(_AS_TYPED).lower().split())
    if not (found := _QUANTITY.fullmatch(text)):
        return []
    divisor = int(found["bottom"] or 1) * (100 if found["unit"] == "%" else 1)
    return [
        float(found["top"].replace(comma, "").replace(point, ".")) / divisor
        for point, comma in (".,", ",.")
        if re.fullmatch(
            rf"[-+]?(?=.*\d)([1-9]\d{{0,2}}([{comma}]\d{{3}})+|\d*)([{point}]\d*)?", found["top"]
        )
    ]


@dataclass(frozen=True)
class NumberKey:
    value: float
    tolerance: float
    is_share: bool = False  # so that 62 can only mean 62%

    def accepts(self, typed: str) -> bool:
        meant = (n / 100 if self.is_share and n > 1 else n for n in readings(typed))
        return any(abs(number - self.value) <= self.tolerance for number in meant)

    def __str__(self) -> str:
        return f"{round(self.value, 3):g}"


@dataclass(frozen=True)
class HeadKey:
    """A head is spelled as in a link: kind.layer.head."""

    ranked: Sequence[HeadScore]
    margin: float  # a head this near to the best is as good

    @property
    def best(self) -> list[str]:
        near = (each for each in self.ranked if each.score >= self.ranked[0].score - self.margin)
        return [f"{each.kind}.{each.layer}.{each.head}" for each in near]

    def accepts(self, typed: str) -> bool:
        return typed in self.best

    def __str__(self) -> str:
        return " or ".join(self.best)


Key = NumberKey | HeadKey

"""The checks of a student's work. Each says what it saw, or returns None."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from model.support.wording import counted
from model.trace.records import Array

MOST_NAMES = 6


class Problem(str):
    """A sentence about a module. Its wording may change between releases, and its `code` not."""

    code: str  # empty for a remark on what is shown, which is no fault of the module's
    module: str  # the first one that it names

    def __new__(cls, text: str, code: str = "", module: str = "") -> Self:
        problem = super().__new__(cls, text)
        problem.code, problem.module = code, module
        return problem


@dataclass(frozen=True)
class Finding:
    code: str
    claim: str  # follows "In <modules>, ". Modules with the same claim share one note
    advice: str
    figures: str = ""  # of one module


def listed(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > MOST_NAMES:
        names[MOST_NAMES - 1 :] = [f"{len(names) - MOST_NAMES + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def as_notes(found: Iterable[tuple[str, Finding | None]]) -> list[Problem]:
    """One note for each claim, naming every place where it holds."""
    places: dict[tuple[str, str, str], dict[str, str]] = {}
    for name, finding in found:
        if finding:
            same = (finding.code, finding.claim, finding.advice)
            places.setdefault(same, {}).setdefault(name, finding.figures)
    notes = []
    for (code, claim, advice), figures in places.items():
        name, first = next(iter(figures.items()))
        if first:
            claim += f": {first}" + (f" in {name}" if len(figures) > 1 else "")
        notes.append(Problem(f"In {listed(figures)}, {claim}. {advice}", code, name))
    return notes


def row_sums(weights: Array, mask: Array, precision: float) -> Finding | None:
    """`weights` is [head, query, key]. A row with nothing to look at may be all zeros."""
    tolerance = max(1e-3, 4 * precision)

    def ones(sums: Array) -> bool:
        return not (abs(sums[sums != 0] - 1) > tolerance).any()

    sums = weights.sum(axis=2)[:, mask.any(axis=1)]
    sums = sums[np.isfinite(sums)]
    if ones(sums):
        return None
    if ones(weights.sum(axis=1)):
        advice = (
            "The columns do. Either the softmax runs over the queries and not the keys, or the "
            "weights are transposed before they meet the values."
        )
    elif len(weights) > 1 and ones(weights.sum(axis=0)):
        advice = "The heads do, so the softmax runs over the heads. Take it over the keys."
    else:
        advice = "Take the softmax over the keys, and mask and scale before it, not after."
    figures = f"their sums run from {sums.min():.3g} to {sums.max():.3g}"
    return Finding("row-sums", "the rows of weights do not sum to 1", advice, figures)


def is_usual_scale(scale: float, d_k: int) -> bool:
    return math.isclose(scale, d_k**-0.5, rel_tol=0.01)  # allows for a root taken in bfloat16


def wrong_scale(scale: float, d_k: int) -> Finding | None:
    if is_usual_scale(scale, d_k):
        return None
    seen = f"multiplied by {scale:.4g}"
    if scale == 1:
        seen = "not scaled"
    elif 0.001 < scale < 1 and math.isclose(scale**-2, round(scale**-2), rel_tol=1e-4):
        seen += f", which is 1/√{round(scale**-2)}"
    return Finding(
        "scale",
        f"the scale is not 1/√d_k: the scores are {seen}",
        f"A head's width d_k is {d_k}, so the paper's scale is 1/√{d_k} = {d_k**-0.5:.4g}.",
    )


def sees_future(
    weights: Array, rows: Array, labels: Sequence[str], fill: float | None
) -> Finding | None:
    """`rows` [query] leaves out padding, whose output nobody reads."""
    later = np.triu(np.nan_to_num(weights), 1) * rows[:, None]
    if later.max() < 1e-6:
        return None
    _, query, key = np.unravel_index(later.argmax(), later.shape)
    advice = (
        "To predict the next token, set the scores of later keys to -inf before the softmax. "
        "If it is meant to see them, pass causal=False."
        if fill is None
        else f"Its mask sets scores to {fill:g}, which does not hide them. Use -inf."
    )
    return Finding(
        "future",
        "the decoder sees the future",
        advice,
        f"position {query} ({labels[query]}) puts {later.max():.2g} of its weight on "
        f"position {key} ({labels[key]})",
    )


def not_a_number(weights: Array, advice: str) -> Finding | None:
    rows = ~np.isfinite(weights).all(axis=(0, 2))
    if not rows.any():
        return None
    figures = f"{rows.sum()} of {counted(rows.size, 'row')}, first at position {rows.argmax()}"
    return Finding("nan", "the weights hold NaN", advice, figures)


def dropout(rate: float | None) -> Finding:
    return Finding(
        "dropout",
        "dropout is on" + (f" (p = {rate:.3g})" if rate else ""),
        "Each run will differ, and weights are shown as they were before it. "
        "Call .eval() on the module first, and pass dropout_p=0 to a function.",
    )

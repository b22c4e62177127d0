"""Choosing the output, one token at a time: greedily, by sampling, or by beam search."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor

from model.support.pausing import pause_point
from model.trace.records import Branch
from model.trace.request import Search


class DecoderRun(Protocol):
    """One run of a network, holding its own KV cache."""

    def feed(self, ids: Tensor, keep: int) -> Tensor:
        """Read new ids [batch, token]. Return the last `keep` logits, [batch, keep, vocab]."""

    def reorder(self, rows: Tensor) -> None:
        """Continue with these rows of the batch, which may repeat."""


@dataclass(frozen=True)
class OutputPlan:
    """What to decode."""

    opening: tuple[int, ...]  # read first: the start token, or a prompt
    forced: tuple[int, ...]  # the output must begin with these
    limit: int  # the most output tokens, forced ones included
    end_ids: Collection[int]
    banned: tuple[int, ...] = ()

    def allowed(self, scores: Tensor) -> Tensor:
        """Scores [..., vocab] in which the banned tokens cannot win."""
        if not self.banned:
            return scores
        return scores.index_fill(-1, torch.tensor(self.banned), -torch.inf)

    def is_over(self, output: Sequence[int]) -> bool:
        return len(output) >= self.limit or (bool(output) and output[-1] in self.end_ids)


def sampling_probabilities(logits: Tensor, search: Search) -> Tensor:
    """Apply the temperature, keep the top k, then keep the fewest tokens that reach top p."""
    ordered, order = (logits / search.temperature).sort(descending=True, stable=True)
    if search.top_k:
        ordered[search.top_k :] = -torch.inf
    probabilities = ordered.softmax(dim=-1)
    if search.top_p < 1:
        probabilities[probabilities.cumsum(dim=-1) - probabilities >= search.top_p] = 0
    return torch.zeros_like(logits).scatter(0, order, probabilities / probabilities.sum())


def decode(decoder: DecoderRun, plan: OutputPlan, search: Search) -> tuple[list[int], Tensor]:
    """Return the output ids, and the logits [step, vocab] that each was chosen from."""
    output = list(plan.forced)
    # Forced tokens go through in one parallel pass. The very last token is never read.
    known = output[:-1] if plan.is_over(output) else output
    logits = [decoder.feed(torch.tensor([[*plan.opening, *known]]), len(known) + 1)[0]]
    generator = random.Random(search.seed)  # torch's would draw differently on another machine
    while not plan.is_over(output):
        pause_point()
        scores = plan.allowed(logits[-1][-1])
        if search.strategy == "sample":
            probabilities = sampling_probabilities(scores, search).tolist()
            output += generator.choices(range(len(probabilities)), probabilities)
        else:
            output.append(int(scores.numpy().argmax()))  # faster than torch's argmax
        if not plan.is_over(output):
            logits.append(decoder.feed(torch.tensor([output[-1:]]), 1)[0])
    return output, torch.cat(logits)


def beam_search(
    decoder: DecoderRun, plan: OutputPlan, width: int, label: Callable[[list[int]], str]
) -> tuple[list[int], tuple[tuple[Branch, ...], ...]]:
    """Keep the `width` likeliest sequences alive. Return the best, and the tree explored.

    Sequences are ranked by total log-probability, with no length penalty. A sequence can
    only lose probability as it grows, so the search ends once a finished one leads.
    `label` names the last token of an output.
    """
    if plan.is_over(plan.forced):
        return list(plan.forced), ()
    alive: list[tuple[list[int], int]] = [(list(plan.forced), -1)]  # (output, its branch)
    totals = torch.zeros(1)
    best: tuple[float, list[int], int, int] = (-torch.inf, [], 0, 0)  # total, output, where
    levels: list[list[Branch]] = []
    ids = torch.tensor([[*plan.opening, *plan.forced]])
    while True:
        pause_point()
        scores = plan.allowed(decoder.feed(ids, 1)[:, -1].log_softmax(dim=-1))  # [beam, vocab]
        grid = totals[:, None] + scores
        top = grid.flatten().topk(min(2 * width, grid.numel()))
        level: list[Branch] = []
        kept: list[tuple[int, list[int], int]] = []  # (row, output, branch)
        for total, flat in zip(top.values.tolist(), top.indices.tolist(), strict=True):
            row, token = divmod(flat, grid.shape[1])
            output = [*alive[row][0], token]
            branch = Branch(alive[row][1], label(output), total, "dropped")
            if len(kept) < width and plan.is_over(output) and len(level) < width:
                branch = replace(branch, fate="finished")
                if total > best[0]:
                    best = total, output, len(levels), len(level)
            elif len(kept) < width and not plan.is_over(output):
                branch = replace(branch, fate="kept")
                kept.append((row, output, len(level)))
            level.append(branch)
        levels.append(level)
        if not kept or level[kept[0][2]].log_probability <= best[0]:
            break
        decoder.reorder(torch.tensor([row for row, _, _ in kept]))
        alive = [(output, branch_index) for _, output, branch_index in kept]
        totals = torch.tensor([level[index].log_probability for _, index in alive])
        ids = torch.tensor([output[-1:] for output, _ in alive])

    _, output, depth, index = best
    for level in reversed(levels[: depth + 1]):
        level[index] = replace(level[index], winner=True)
        index = level[index].parent
    return output, tuple(map(tuple, levels))

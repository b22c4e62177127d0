"""Reading a fine-tuned model's logits as classes, entities, or the answer to a question."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

import torch
from torch import Tensor

from model.backends.base import Prediction
from model.backends.hub.tokenizer import Encoded
from model.trace.records import Answer
from model.trace.tokens import Token, label_tokens

LONGEST_ANSWER = 30  # tokens
ANSWERS = 5
_TAG = re.compile(r"(?:([BIESLU])[-_])?(.*)", re.DOTALL)


def classes(logits: Tensor, labels: Sequence[str], problem: str | None) -> Prediction:
    """[label] -> every class, likeliest first."""
    if problem == "regression":
        scores = (
            f"{label} {score:.3g}" for label, score in zip(labels, logits.tolist(), strict=True)
        )
        output = f"{logits.item():.3g}" if len(labels) == 1 else ", ".join(scores)
        return Prediction(output, notes=("This model predicts a number, and not a probability.",))
    each_alone = problem == "multi_label_classification" or len(labels) == 1
    probabilities = logits.sigmoid() if each_alone else logits.softmax(dim=-1)
    found = map(Answer, labels, probabilities.tolist())
    answers = tuple(sorted(found, key=lambda answer: -answer.probability))
    if not each_alone:
        return Prediction(answers[0].label, answers)
    if len(labels) == 1:
        note = f"This model gives one score, {logits.item():.3g}. The probability is its sigmoid."
        return Prediction(f"{answers[0].probability:.4f}", answers, notes=(note,))
    output = ", ".join(answer.label for answer in answers if answer.probability > 0.5)
    note = "This model judges each label alone, so the probabilities do not sum to 1."
    return Prediction(output, answers, notes=(note if output else f"{note} None is over 50%.",))


def _quote(encoded: Encoded, tokens: Sequence[Token], first: int, last: int) -> str:
    """The words as they were typed, if the tokenizer can tell, and else as they were read."""
    if encoded.spans and (start := encoded.spans[first]) and (end := encoded.spans[last]):
        return encoded.text[start[0] : end[1]].strip()
    return "".join(token.text for token in tokens[first : last + 1]).strip()


def entities(logits: Tensor, labels: Sequence[str], encoded: Encoded) -> Prediction:
    """[token, label] -> the tagged spans, in order. A word has the tag of its first piece."""
    tokens = label_tokens(encoded.pieces)
    best = logits.softmax(dim=-1).max(dim=-1)
    groups: list[tuple[str, list[int], list[float]]] = []  # (type, its tokens, its words' chances)
    is_open = False
    for index, token in enumerate(tokens):
        if token.special:
            is_open = False
        elif token.continues and _in_one_word(tokens[index - 1], token) and groups:
            groups[-1][1].append(index)
        elif token.text.strip():
            tag = _TAG.fullmatch(labels[int(best.indices[index])])
            assert tag
            place, kind = tag.groups()
            if not (is_open and place in ("I", "E", "L") and groups[-1][0] == kind):
                groups.append((kind, [], []))
            groups[-1][1].append(index)
            groups[-1][2].append(float(best.values[index]))
            is_open = place not in ("E", "L", "S", "U")
    answers = tuple(
        Answer(
            kind, fmean(chances), _quote(encoded, tokens, span[0], span[-1]), (span[0], span[-1])
        )
        for kind, span, chances in groups
        if kind != "O"
    )
    output = ", ".join(f"{answer.text} ({answer.label})" for answer in answers)
    return Prediction(output, answers, notes=() if answers else ("The model tags no entity here.",))


def _in_one_word(before: Token, token: Token) -> bool:
    """Taggers learn "London-based" and "Ann's" as several words."""
    return not before.text.isspace() and {before.text[-1:], token.text[:1]}.isdisjoint("'-")


def _after_separator(tokens: Sequence[Token]) -> int | None:
    words = [index for index, token in enumerate(tokens) if not token.special]
    return next((later for earlier, later in pairwise(words) if later > earlier + 1), None)


def answer_spans(logits: Tensor, encoded: Encoded) -> Prediction:
    """[start or end, token] -> the likeliest spans of the passage, which follows the question."""
    tokens = label_tokens(encoded.pieces)
    first = encoded.second or _after_separator(tokens)
    if first is None:
        note = "This model looks for the answer in a passage. Give one as the second text."
        return Prediction("", notes=(note,))
    in_passage = torch.tensor([i >= first and not t.special for i, t in enumerate(tokens)])
    counted = in_passage.clone()
    counted[0] = tokens[0].special  # pointing at [CLS] is how a model says that there is no answer
    start, end = logits.masked_fill(~counted, -torch.inf).softmax(dim=-1)
    spans = torch.outer(start * in_passage, end * in_passage).triu().tril(LONGEST_ANSWER - 1)
    top = spans.flatten().topk(min(ANSWERS, spans.numel()))
    found = zip(
        top.values.tolist(), (divmod(i, len(tokens)) for i in top.indices.tolist()), strict=True
    )
    answers = tuple(Answer("", p, _quote(encoded, tokens, *span), span) for p, span in found if p)
    if not answers or start[0] * end[0] > answers[0].probability:
        note = f"The model finds it likeliest, at {start[0] * end[0]:.0%}, that there is no answer."
        return Prediction("", answers, notes=(note,))
    return Prediction(answers[0].text, answers)

import gc
import weakref

import numpy as np
import pytest

import heedmap
from model.analysis import finding
from model.analysis.heads import PATTERNS
from tests.helpers import SENTENCE, close

TEXTS = ["Hi", "The cat is black.", "We went to the airport.", "no no yes"]


def on_first(attention, trace):
    return attention.weights[:, :, 0].mean(axis=1) if attention.kind == "encoder" else None


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_pattern_ranks_heads_between_0_and_1(model, trace, pattern):
    scores = [head.score for head in model.find_heads(pattern)]
    assert len(scores) >= sum(len(layer.weights) for layer in trace.layers("encoder"))
    assert scores == sorted(scores, reverse=True) and 0 <= scores[-1] < scores[0] <= 1.0001


def test_previous_token_score_is_the_mean_below_the_diagonal(model, trace):
    best = model.find_heads("previous-token", SENTENCE)[0]
    weights = trace.attention(best.kind, best.layer).weights[best.head]
    assert best.score == pytest.approx(np.diagonal(weights, -1).mean(), abs=1e-6)


def test_many_texts_give_each_heads_mean_spread_and_strongest(model):
    heads = model.find_heads(on_first, (f"{text}\n" for text in [*TEXTS, " "]))
    traces = [model.trace(text) for text in TEXTS]
    assert {head.kind for head in heads} == {"encoder"}
    for head in heads:
        scores = [
            t.attention("encoder", head.layer).weights[head.head, :, 0].mean() for t in traces
        ]
        close([head.score, head.spread, head.count], [np.mean(scores), np.std(scores), 4])
        order = np.argsort(scores)[::-1][:3]
        assert [text for text, _ in head.strongest] == [TEXTS[i] for i in order]


def test_a_text_on_which_the_pattern_cannot_show_is_left_out_of_the_mean(model):
    def encoder_of(texts):
        return [h for h in model.find_heads("duplicate-token", texts) if h.kind == "encoder"]

    repeating = "the dog and the dog"
    assert encoder_of(["Hi", repeating]) == encoder_of([repeating]) != []


def test_no_trace_outlives_its_turn(model):
    seen = []

    def watching(attention, trace):
        if attention is trace.attentions[0]:
            assert sum(earlier() is not None for earlier in seen) <= 1
            seen.append(weakref.ref(trace))
        return on_first(attention, trace)

    gc.disable()  # nor is it left for the collector
    try:
        model.find_heads(watching, TEXTS)
    finally:
        gc.enable()
    assert len(seen) == len(TEXTS)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["Hi", "very " * 5000], "Text 1: The text is"),
        (["Hi", 7], "Text 1 is a int"),
        (["", " "], "no text"),
        (iter(lambda: "Hi", None), f"at most {finding.MOST_TEXTS:,}"),
    ],
)
def test_bad_texts_are_refused_before_any_is_run(model, texts, message):
    with pytest.raises(heedmap.HeedmapError, match=message):
        model.find_heads(lambda attention, trace: pytest.fail("it ran"), texts)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (lambda attention: 0, "two arguments"),
        (lambda attention, trace: 0.5, r"returned shape \(\)"),
        (lambda attention, trace: "high", "returned a str"),
        (lambda attention, trace: np.full(len(attention.weights), np.nan), "only None or NaN"),
    ],
)
def test_a_wrong_pattern_is_told_what_is_wanted(model, pattern, message):
    with pytest.raises(heedmap.HeedmapError, match=message):
        model.find_heads(pattern, "Hi")


def test_links_are_found_by_word_or_by_position(model, trace):
    tokens = trace.attention("encoder").key_tokens
    car, red = tokens.index("car"), tokens.index("red")
    links = model.find_links(SENTENCE, "Car", " red")
    assert links == model.find_links(trace, car, red, kind="encoder")
    weights = np.stack([layer.weights[:, car, red] for layer in trace.layers("encoder")])
    assert [link.score for link in links] == sorted(weights.flatten().tolist(), reverse=True)
    assert weights[links[0].layer, links[0].head] == weights.max()
    written = trace.predicted[-3].label
    assert {link.kind for link in model.find_links(trace, written, "car")} == {"cross"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("I saw the dog and the cat", "cat", "the"), "positions 2, 5"),
        ((SENTENCE, "car", "bus"), "The tokens are: I bought"),
        ((SENTENCE, 1, 2), "needs a kind"),
        ((SENTENCE, 1, 99, "encoder"), "no key position 99"),
        ((SENTENCE, 1, 2, "sideways"), "no 'sideways' attention"),
    ],
)
def test_a_link_that_is_unclear_is_refused(model, arguments, message):
    with pytest.raises(heedmap.HeedmapError, match=message):
        model.find_links(*arguments)

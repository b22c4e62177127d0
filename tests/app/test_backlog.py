"""Sentences that wait together are decoded together, and nobody can tell from their trace."""

from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model.analysis.experiments import logit_lens
from model.backends import batch
from model.probe import NO_PROBE
from model.support.errors import HeedmapError
from model.trace import batching
from model.trace.request import Request, Search
from model.trace.running import run_trace
from model.trace.search import OutputPlan, decode
from tests.helpers import SENTENCE, close
from viz.answers.views import FirstView
from viz.server.catalog import Catalog
from viz.server.fair_cache import FairCache

TEXTS = ["I miss you.", "The cat is black.", "We saw a dog today.", "She reads a book."]
WORDS = st.sampled_from("I we the a red old cat car saw bought today not 7 熊 ? .".split())


@pytest.fixture
def batches(monkeypatch):
    """How many rows each run of the loop in model/decoding.py had."""
    sizes, greedy = [], batch.greedy

    def counting(network, source, *rest):
        sizes.append(len(source))
        return greedy(network, source, *rest)

    monkeypatch.setattr(batch, "greedy", counting)
    return sizes


def served(requests, visitors=None):
    """Each request's trace or refusal, when all of them were waiting before the first began."""
    catalog, answers = Catalog(), []
    with ExitStack() as stack:
        for request, visitor in zip(requests, visitors or map(str, range(999)), strict=False):
            stack.enter_context(catalog.backlog.waiting(("en-fr", request), visitor))
        for request in requests:
            try:
                answers.append(catalog.trace("en-fr", request))
            except HeedmapError as error:
                answers.append(str(error))
    assert not any(("en-fr", request) in catalog.backlog for request in requests)
    return answers


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.lists(WORDS, min_size=3, max_size=6).map(" ".join), min_size=2, max_size=5))
def test_a_trace_does_not_depend_on_who_shared_its_batch(model, texts):
    backend, requests = model._backend, [Request(text) for text in texts]
    for request, output in batching.decode_together(backend, requests[0], requests).items():
        shared, alone = run_trace(backend, request, output), run_trace(backend, request)
        assert (shared.steps, shared.notes) == (alone.steps, alone.notes)
        assert (shared.logits == alone.logits).all()
        assert (shared.attention("cross", 2).weights == alone.attention("cross", 2).weights).all()


def test_a_backlog_is_one_batch_and_a_repeated_sentence_one_row(batches, model):
    traces = served([Request(text) for text in TEXTS * 3])
    assert batches == [len(TEXTS)] and traces[0] is traces[len(TEXTS)]
    assert [trace.output for trace in traces[:4]] == [model.trace(text).output for text in TEXTS]


def test_a_lone_sentence_is_a_batch_of_one_and_agrees_with_the_stepwise_search(batches, model):
    (trace,) = served([Request(SENTENCE)])
    backend = model._backend
    reading = backend.read_input(trace.request)
    plan = OutputPlan((reading.opening[0].id,), (), 40, backend.end_ids)
    output, logits = decode(backend.start(reading, NO_PROBE), plan, Search())
    assert batches == [1] and [token.id for token in trace.predicted] == output
    close(trace.logits, logits, 1e-4)


def test_what_does_not_suit_a_batch_is_served_by_itself(batches):
    odd = [Request(" " * 12), Request(TEXTS[1], search=Search(strategy="sample"))]
    odd += [Request(SENTENCE * 4), Request("熊" * 12)]  # longer; and as long, but in more tokens
    answers = served([Request(TEXTS[0]), *odd, Request(TEXTS[1])])
    assert batches == [2, 1, 1] and "empty" in answers[1]


def test_one_visitors_flood_adds_one_row_to_anothers_batch(batches):
    served([Request(text) for text in TEXTS], ["a", "hog", "hog", "hog"])
    assert batches[0] == 2


def test_an_output_that_the_batchs_rounding_may_have_decided_is_found_again(
    batches, model, monkeypatch
):
    backend, request = model._backend, Request(SENTENCE)
    alone = run_trace(backend, request)
    right = [token.id for token in alone.predicted]
    wrong = [alone.steps[0].candidates[1].id, *right[1:]]
    assert run_trace(backend, request, right).steps == alone.steps and batches == [1]
    assert run_trace(backend, request, wrong).steps == alone.steps and batches == [1, 1]
    monkeypatch.setattr(batching, "NEAR_TIE", 100)
    assert run_trace(backend, request, right).steps == alone.steps and batches == [1, 1, 1]


def test_a_first_view_is_packed_once_and_the_lens_runs_no_layer(monkeypatch):
    subject, question = Catalog().subject("en-fr"), FirstView(request=Request(SENTENCE))
    assert question.answer(subject) is question.answer(subject)
    trace = subject.trace(question.request)
    monkeypatch.setattr(type(subject.backend.network), "embed", None)
    lens = logit_lens(subject.backend, trace)
    assert [best.id for best in lens[-1]] == [token.id for token in trace.predicted]


def test_a_crowd_does_not_evict_a_trace_that_a_question_waits_for():
    cache = FairCache(3, 3, lambda key: key == "awaited")
    for key in ("awaited", *"abcde"):
        cache.put(key, key, key, 1)
    assert [key for key in ("awaited", *"abcde") if key in cache] == ["awaited", "d", "e"]

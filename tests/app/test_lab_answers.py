from dataclasses import replace

import msgspec
import numpy as np
import pytest

import heedmap
from model.analysis.effects_options import EffectsOptions
from model.trace.request import Request
from tests.helpers import SENTENCE, close, unpack
from viz.answers import lab, survey
from viz.answers.question import Subject


def ask(question, model, **arguments):
    answer = question(request=Request("Hi"), **arguments).answer(Subject("en-fr", model._backend))
    return unpack(answer)["header"]


def test_batches_share_one_intact_run_and_add_up_to_the_apis_answer(model):
    lab._RUNS.clear()
    first = ask(lab.Effects, model)
    batches = [ask(lab.Effects, model, batch=index) for index in range(first["batches"])]
    found = {(s["kind"], s["layer"], s["head"]): s["score"] for b in batches for s in b["scores"]}
    assert found == {(h.kind, h.layer, h.head): h.score for h in model.head_effects("Hi")}
    assert len(found) == sum(layer["heads"] for layer in first["layers"])
    assert len(lab._RUNS) == 1
    with pytest.raises(heedmap.HeedmapError, match="lacks"):
        ask(lab.Effects, model, batch=first["batches"])


def measured(model, **options):
    question = lab.Effects(request=Request(SENTENCE), options=EffectsOptions(**options))
    return unpack(question.answer(Subject("en-fr", model._backend)))["header"]


def test_an_answer_is_scored_in_the_place_of_a_word_and_says_where(model, trace):
    at = [token.label for token in trace.predicted].index("rouge")
    before = "J'ai acheté une voiture"
    blue = model.trace(SENTENCE, target=f"{before} bleue").predicted[at].id
    found = measured(model, against="bleue", place=(at, at + 1))
    close(found["value"], trace.logits[at, trace.predicted[at].id] - trace.logits[at, blue], 1e-3)
    assert found["measure"].endswith(f", after “{before}”") and found["step"] == at
    assert measured(model, answer="rouge", against="bleue", place=(at, at + 1)) == found
    chances = [step.chosen.probability for step in trace.steps]
    close(measured(model, place=(1, 3))["value"], np.log(chances[1:3]).sum(), 1e-3)
    close(measured(model, answer=".", place=(at + 2, at + 3))["value"], np.log(chances[-2]), 1e-3)
    assert measured(model, answer="rouge")["measure"].endswith("at the start of the output")
    with pytest.raises(heedmap.HeedmapError, match="no word at that place"):
        measured(model, place=(40, 41))


def read(model, texts):
    subject = Subject("en-fr", model._backend)
    lines = (survey.SurveyLine(request=Request(text)).answer(subject) for text in texts)
    return tuple(unpack(line)["header"]["key"] for line in lines)


def summary(keys, **arguments):
    return unpack(survey.Survey(keys=keys, **arguments).answer())["header"]


TEXTS = ["no no no", "Hi", "no cat", "the cat and the dog", "yes yes", "a cat or a dog"]


def test_a_survey_ranks_heads_over_the_lines_on_which_the_pattern_shows(model):
    ranked = summary(read(model, TEXTS), pattern="duplicate-token")["ranked"]
    assert [each["score"] for each in ranked] == sorted((e["score"] for e in ranked), reverse=True)
    encoder = {(e["layer"], e["head"]): e for e in ranked if e["kind"] == "encoder"}
    scores = {}
    for text in TEXTS:
        trace = model.trace(text)
        ids = np.array([token.id for token in trace.encoder.tokens])
        copies = np.tril(ids[:, None] == ids, -1)
        if rows := copies.any(axis=1).sum():
            weights = np.stack([layer.weights for layer in trace.layers("encoder")])
            scores[text] = (weights * copies).sum(axis=(2, 3)) / rows
    assert 3 < len(scores) < len(TEXTS) and len(encoder) == scores["no no no"].size
    for at, head in encoder.items():
        own = [each[at] for each in scores.values()]
        close([head["score"], head["spread"], head["count"]], [np.mean(own), np.std(own), len(own)])
        close([score for _, score in head["strongest"]], sorted(own, reverse=True)[:3])
        close(*zip(*((score, scores[text][at]) for text, score in head["strongest"]), strict=True))


def test_a_tokens_share_adds_up_its_copies_over_the_lines_that_have_it(model):
    keys = read(model, TEXTS[:3])
    found = summary(keys, pattern="self", token="no")
    shares = [
        [a.weights[:, :, np.array(a.key_tokens) == "no"].sum(axis=2).mean() for a in layers]
        for layers in (model.trace(text).layers("encoder") for text in ("no no no", "no cat"))
    ]
    encoder = [each for each in found["shares"] if each["kind"] == "encoder"]
    close([each["mean"] for each in encoder], np.mean(shares, axis=0))
    close([each["spread"] for each in encoder], np.std(shares, axis=0))
    assert {each["count"] for each in encoder} == {2}
    assert set(found["tokens"][:2]) == {"<start>", "<end>"}
    assert summary(keys, pattern="self", token="absent")["token"] == found["tokens"][0]


def test_a_line_on_which_the_model_loops_or_writes_nothing_is_left_out(model, trace, monkeypatch):
    def read_as(**changes):
        monkeypatch.setattr("model.trace.running.run_trace", lambda *_: replace(trace, **changes))
        return read(model, ["Hi"])

    assert read_as(truncated=True)
    with pytest.raises(heedmap.HeedmapError, match="repeats itself"):
        read_as(truncated=True, predicted=trace.predicted[:2] * 9)
    with pytest.raises(heedmap.HeedmapError, match="only white space"):
        read_as(output="")


def test_a_survey_of_lines_that_are_gone_says_so(model):
    with pytest.raises(heedmap.HeedmapError, match="no longer has"):
        summary((*read(model, ["Hi"]), "gone"), pattern="self")


def test_the_run_that_is_drawn_stops_at_the_answer_with_no_end_token_made_up(model, trace):
    request = msgspec.convert(measured(model, place=(3, 4))["request"], Request)
    assert Subject("en-fr", model._backend).trace(request).predicted == trace.predicted[:4]

import pytest

import heedmap
from model.trace.request import Request
from tests.helpers import close, unpack
from viz.answers import lab
from viz.answers.question import Subject


def ask(question, model, **arguments):
    answer = question(request=Request("Hi"), **arguments).answer(Subject("en-fr", model._backend))
    return unpack(answer)["header"]


def test_batches_share_one_study_and_add_up_to_the_apis_answer(model):
    lab._STUDIES.clear()
    first = ask(lab.Effects, model)
    batches = [ask(lab.Effects, model, batch=index) for index in range(first["batches"])]
    found = {(s["kind"], s["layer"], s["head"]): s["score"] for b in batches for s in b["scores"]}
    assert found == {(h.kind, h.layer, h.head): h.score for h in model.head_effects("Hi")}
    assert len(found) == sum(layer["heads"] for layer in first["layers"])
    assert len(lab._STUDIES) == 1
    with pytest.raises(heedmap.HeedmapError, match="lacks"):
        ask(lab.Effects, model, batch=first["batches"])


def test_a_surveyed_line_has_the_apis_scores_and_shares_that_sum_to_one(model):
    line = ask(lab.Survey, model)
    layers = {(layer["kind"], layer["layer"]): layer for layer in line["layers"]}
    for head in model.find_heads("self", ["Hi"]):
        close(layers[head.kind, head.layer]["scores"]["self"][head.head], head.score, 1e-4)
    for (kind, _), layer in layers.items():
        assert len(layer["shares"]) == len(line["keys"][kind])
        close(sum(layer["shares"]), 1, 1e-3)

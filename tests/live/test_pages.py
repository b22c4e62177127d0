"""What stands between a wrapped module and a page, without a browser."""

import asyncio
import json

import pytest

from heedmap import HeedmapError
from model.trace.request import Request
from tests.helpers import close, unpack
from tests.live.networks import GPT, generate, wrapped
from viz.server.catalog import Catalog


def test_the_catalog_shares_a_module_and_drops_its_traces_when_it_learns():
    catalog, module, request = Catalog(), GPT().eval(), Request("the cat")
    key, second = (catalog.add(wrapped(module)._backend) for _ in range(2))
    assert (key, second) == ("GPT", "GPT (yours)")
    assert key in catalog.usable_keys(True, False) and catalog.knows(key, owner=False)
    assert catalog.source_of(key) == ""  # or a restarted server would look for it on the hub
    before = catalog.subject(key).trace(request)
    assert catalog.subject(key).trace(request) is before
    module.place.weight.data *= -3
    close(catalog.subject(key).trace(request).logits, generate(module, "the cat", 20)[1], 1e-4)


def test_serve_says_what_to_do_in_a_notebook_and_with_a_wrong_port():
    model = wrapped(GPT())

    async def cell():
        model.serve()

    with pytest.raises(HeedmapError, match="end a cell with the model"):
        asyncio.run(cell())
    with pytest.raises(HeedmapError, match="no port '80'"):
        model.serve(port="80")


def test_the_notebook_view_answers_or_refuses_every_message(monkeypatch):
    model, sent = wrapped(GPT()), []
    shown, _ = model._repr_mimebundle_()
    assert shown["text/plain"] == "<Model GPT>"
    monkeypatch.setattr(model._view, "send", lambda *message: sent.append(message))
    for question, text in (("trace", "cat"), ("trace", "猫"), ("trace", 3), ("train", "")):
        body = json.dumps({"request": {"text": text}})
        model._view._receive(None, {"id": "1", "question": question, "body": body}, [])
    assert unpack(sent[0][1][0])["header"]["output"] == model.trace("cat").output
    causes = ("LETTERS.index", "wrong value", "Heedmap failed")
    assert all(cause in said["refusal"] for cause, (said,) in zip(causes, sent[1:], strict=True))

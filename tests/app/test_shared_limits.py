"""What Python and JavaScript both state must not drift apart."""

import re
from dataclasses import fields

from model.analysis.copying import HEADS_OFF
from model.backends.base import Description
from model.trace import request
from tests.helpers import ROOT, javascript_export
from viz.server.questions import QUESTIONS
from viz.server.toys import ACTIONS

WEB = ROOT / "viz" / "web"


def test_the_limits_of_a_request_are_the_same():
    for name in ("MAX_BEAMS", "MAX_NEW_TOKENS"):
        assert javascript_export("fields/request.js", name) == getattr(request, name)


def test_whatever_a_link_can_ask_for_is_a_valid_request():
    """Each number at both ends of the range that a link allows."""
    ranges = javascript_export("fields/request.js", "SEARCH_RANGES")
    assert set(ranges) == {each.name for each in fields(request.Search)} - {"strategy"}
    for end in (0, 1):
        request.checked({name: ends[end] for name, ends in ranges.items()}, request.Search)


def test_the_server_knows_every_question_that_the_browser_asks():
    source = "".join(path.read_text("utf-8") for path in WEB.rglob("*.js"))
    asked = set(re.findall(r'server\s*\.(?:ask|bytes)\(\s*"([\w-]+)"', source))
    assert {"trace", "qr"} <= asked <= {*QUESTIONS, *ACTIONS, "gif"}


def test_the_browser_expects_only_what_a_description_holds():
    types = "".join(path.read_text("utf-8") for path in WEB.rglob("*.d.ts"))
    bodies = "".join(re.findall(r"^interface About \{(.*?)^\}", types, re.M | re.S))
    expected = set(re.findall(r"^  (\w+)\??:", bodies, re.M))
    assert {"examples", "chats"} <= expected <= {each.name for each in fields(Description)}


def test_the_lesson_offers_the_counts_of_heads_that_were_measured():
    offered = re.search(
        r"heads_off: .*among\((\[.*\])\)", (WEB / "fields/lesson.js").read_text("utf-8")
    )
    assert offered[1] == str(list(HEADS_OFF[1:]))

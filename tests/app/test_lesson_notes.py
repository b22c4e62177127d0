"""A note is translated by its English wording, so the two must not drift apart."""

import json
import re

import pytest

from model.analysis.copying import said_twice
from model.backends.doubts import doubt_notes
from model.support.errors import HeedmapError
from model.trace.running import cut_note
from tests.helpers import ROOT, SENTENCE, run
from viz.lesson import PLACEHOLDER, load_captions

TRANSLATE = """
const [captions, messages] = JSON.parse(process.argv[1]);
import("./viz/web/core/captions.js").then(async ({ translated, useLanguage }) => {
  await useLanguage({ ask: async (_, { language }) => ({ header: captions[language] }) }, "other");
  console.log(JSON.stringify(messages.map((message) => translated(message))));
})"""
WORDINGS = {key: text for key, text in load_captions("en").items() if key.startswith("note.")}


def translate(language, messages):
    captions = {
        name: {
            key: text for key, text in load_captions(each).items() if re.match("note|phrase", key)
        }
        for name, each in (("en", "en"), ("other", language))
    }
    status, output, errors = run(
        "-e", TRANSLATE, json.dumps([captions, messages]), command=["node"]
    )
    assert status == 0, errors
    return json.loads(output)


def refusal(action, *arguments, **options):
    with pytest.raises(HeedmapError) as refused:
        action(*arguments, **options)
    return str(refused.value)


@pytest.mark.parametrize("language", ["zh", "ko"])
def test_what_the_model_says_of_bad_input_has_no_english_left(model, language):
    words = list("abcdefg")
    messages = [
        *(
            refusal(model.trace, text)
            for text in (" ", "a " * 200, "a" * 10**5, "a" + "\u0301" * 99)
        ),
        refusal(model.trace, SENTENCE, target="a " * 999),
        refusal(said_twice, model._backend, "no no no no"),
        model.trace("안녕").notes[0],
        model.trace("a " * 120, max_new_tokens=1).notes[0],
        cut_note(9),
        *doubt_notes(words, words[:2]),
        *doubt_notes(words[:1], []),
        *doubt_notes([], words[:3]),
    ]
    for message, translation in zip(messages, translate(language, messages), strict=True):
        assert not re.search("[A-Za-z]{2}", translation), translation
        facts = r"\d+|“\w”"
        assert sorted(re.findall(facts, translation)) == sorted(re.findall(facts, message))


def test_an_unknown_message_stays_as_it_is():
    messages = ["Cats and dogs.", "3 tokens", "{{count}} $& ("]
    assert translate("zh", messages) == messages


def test_every_wording_is_still_in_the_source():
    paths = [*ROOT.glob("model/**/*.py"), *ROOT.glob("viz/**/*.py"), *ROOT.glob("viz/web/**/*.js")]
    source = "".join(path.read_text(encoding="utf-8") for path in paths)
    source = re.sub(r'"\s+f?"', "", source)  # a string that goes on in the next line
    composed = ("note.rare", "note.unsure")  # the first test makes these
    assert [
        part
        for key, text in WORDINGS.items()
        for part in PLACEHOLDER.split(text)[::2]
        if part not in source and not key.startswith(composed)
    ] == []

import re

import pytest

from tests.helpers import ROOT
from viz.lesson import PLACEHOLDER, load_captions, load_chapters


def outline(language):
    """Each step's scene, with the placeholders, formulas and links of its text and its answer."""
    pattern = r'data-fact="\w+"|<math.*?</math>|href="[^"]+"|<blockquote>|<strong>'
    return [
        [
            (step.scene, *(sorted(re.findall(pattern, html)) for html in (step.html, step.answer)))
            for step in chapter.steps
        ]
        for chapter in load_chapters(language)
    ]


@pytest.mark.parametrize("language", ["zh", "ko"])
def test_translations_have_the_same_steps_and_placeholders(language):
    assert outline(language) == outline("en")
    english, translated = (
        {key: sorted(PLACEHOLDER.findall(text)) for key, text in load_captions(each).items()}
        for each in ("en", language)
    )
    assert translated == english
    assert re.search("模型|모델", load_captions(language)["lesson.translated"])


def test_each_chapter_ends_in_a_question_and_each_step_has_something_to_try():
    chapters = load_chapters("en")
    assert len(chapters) == 12
    for *steps, question in (chapter.steps for chapter in chapters):
        assert "data-fact" in question.answer
        assert all("Try:" in step.html and not step.answer for step in steps)


def test_the_class_plan_links_to_real_steps():
    scenes = {step.scene for chapter in load_chapters("en") for step in chapter.steps}
    linked = set(
        re.findall(r"[?&]at=([\w-]+)", (ROOT / "docs/teaching.md").read_text(encoding="utf-8"))
    )
    assert len(linked) >= 12 and linked <= scenes

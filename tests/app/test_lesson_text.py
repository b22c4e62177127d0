import re

import pytest

from tests.helpers import ROOT
from viz.lesson import FOLDER, LANGUAGES, PLACEHOLDER, load_captions, load_chapters

STEPS = [step for chapter in load_chapters("en") for step in chapter.steps]
SCRIPTS = [ROOT / "viz/web/pages/lesson.js", *sorted((ROOT / "viz/web/lesson").rglob("*.js"))]


def outline(language):
    """Each step's scene, with its placeholders, conditions, formulas and links."""
    pattern = r'data-\w+="\w+"|<math.*?</math>|href="[^"]+"|<blockquote>|<strong>'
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
    assert len(chapters) == 18
    for *steps, question in (chapter.steps for chapter in chapters):
        assert "data-fact" in question.answer
        assert all("Try:" in step.html and not step.answer for step in steps)


def sections(markdown):
    """Each run of text, with the conditions that are open around it."""
    opened = []
    for part in re.split(r"(\{\{[#^/]\w+\}\})", markdown):
        if re.fullmatch(r"\{\{[#^]\w+\}\}", part):
            opened.append(part[2:-2])
        elif part.startswith("{{/"):
            assert opened and opened.pop()[1:] == part[3:-2], markdown
        else:
            yield part, tuple(opened)
    assert not opened, markdown


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_task_that_needs_the_model_is_only_asked_where_the_model_is(language):
    needs_model = re.compile(
        r"\]\((lab|train)\b|\b(type|Enter|add a word)\b"
        r"|输入(另|你|一个)|回车|加一个词|입력하|Enter|단어를 하나"
    )
    asked = 0
    for path in (FOLDER / language).glob("[0-9]*.md"):
        for line in path.read_text(encoding="utf-8").splitlines():
            for text, conditions in sections(line):
                if line.startswith(">") and needs_model.search(text):
                    assert ("#trains" if "](train" in text else "#live") in conditions, line
                    asked += 1
    assert asked >= 10


def test_the_lessons_captions_are_all_used():
    code = "".join(path.read_text(encoding="utf-8") for path in SCRIPTS)
    lists = (FOLDER / f"en/{name}.md" for name in ("frame", "pictures", "chat-pictures"))
    keys = re.findall(r"^- `(.+?)`", "".join(p.read_text("utf-8") for p in lists), re.MULTILINE)
    elsewhere = "".join(p.read_text(encoding="utf-8") for p in (ROOT / "viz/web").rglob("*.js"))
    families = tuple(re.findall(r"`(\w+\.)\$\{", code))  # such as t(`part.${name}`)
    assert [
        key for key in keys if f'"{key}"' not in elsewhere and not key.startswith(families)
    ] == []
    assert set(re.findall(r'\b(?:t|says)\(\s*"([\w.]+)"', code)) <= set(load_captions("en"))


def test_the_class_plan_links_to_real_steps():
    scenes = {step.scene for step in STEPS}
    linked = set(
        re.findall(r"[?&]at=([\w-]+)", (ROOT / "docs/teaching.md").read_text(encoding="utf-8"))
    )
    assert len(linked) >= 12 and linked <= scenes

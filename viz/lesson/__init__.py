"""The lesson's text, read from one folder of Markdown per language.

A chapter file is a `# title`, then steps that each begin `## title {#scene}`. In a question,
what follows `---` is the answer. Within a paragraph:

    {{name}}                  what the step's picture shows under that name
    {{#name}}text{{/name}}    text for when the condition holds
    {{^name}}text{{/name}}    text for when it does not

The words inside pictures are listed as "- `key`: text": in captions.md for the views that
every page shares, frame.md for the lesson's controls, and pictures.md and chat-pictures.md
for its two parts. homework.md has the homework sheet, and notes.md the notes and refusals that
a reader of the lesson can meet.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from model.support.errors import HeedmapError

LANGUAGES = ("en", "zh", "ko")
FOLDER = Path(__file__).resolve().parent
PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}")
_MARKUP = (
    (PLACEHOLDER, r'<b data-fact="\1"></b>'),
    (re.compile(r"\{\{#(\w+)\}\}"), r'<span data-if="\1">'),
    (re.compile(r"\{\{\^(\w+)\}\}"), r'<span data-unless="\1">'),
    (re.compile(r"\{\{/\w+\}\}"), "</span>"),
)
_STEP_HEADING = re.compile(r"^## (.+) \{#([\w-]+)\}$", re.MULTILINE)
_CAPTION = re.compile(r"^- `([\w.-]+)`: (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class LessonStep:
    scene: str
    title: str
    html: str
    answer: str


@dataclass(frozen=True)
class Chapter:
    title: str
    steps: tuple[LessonStep, ...]


def _folder(language: str) -> Path:
    if language not in LANGUAGES:
        raise HeedmapError(f"The lesson has no such language. Choose from {', '.join(LANGUAGES)}.")
    return FOLDER / language


def _render(markdown: str) -> str:
    """Markdown to HTML. Formulas become MathML, which browsers draw with no download."""
    from latex2mathml.converter import convert
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    def formula(latex: str, options: dict[str, object]) -> str:
        return convert(latex, display="block" if options["display_mode"] else "inline")

    parser = MarkdownIt("commonmark", {"html": False}).use(dollarmath_plugin, renderer=formula)
    html: str = parser.render(markdown)
    for pattern, element in _MARKUP:
        html = pattern.sub(element, html)
    return html


def _chapter(path: Path) -> Chapter:
    top, *parts = _STEP_HEADING.split(path.read_text(encoding="utf-8"))
    steps = []
    for title, scene, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        text, _, answer = body.partition("\n---\n")
        steps.append(LessonStep(scene, title, _render(text), _render(answer)))
    return Chapter(top.strip().removeprefix("# "), tuple(steps))


@cache
def load_chapters(language: str) -> tuple[Chapter, ...]:
    return tuple(map(_chapter, sorted(_folder(language).glob("[0-9]*.md"))))


@cache
def load_captions(language: str) -> dict[str, str]:
    paths = sorted(_folder(language).glob("[a-z]*.md"))
    return dict(_CAPTION.findall("\n".join(path.read_text(encoding="utf-8") for path in paths)))

"""Writing the site: one page, and the parts that it downloads when it needs them."""

import gzip
import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from model.backends.doubts import OPENING
from model.backends.hub.folder import holds_hub_model
from model.backends.locate import BUNDLED_MODELS, find_folder, is_downloaded, load_backend
from model.backends.translator import Translator
from model.support.errors import HeedmapError
from model.support.files import write_atomically
from viz.answers.chat import CHAT_MODEL
from viz.answers.question import Subject
from viz.assets import read_asset
from viz.export.lesson import chat_answers, recorded_answers
from viz.export.page import Recorded, standalone_html
from viz.offers import OTHER_SCRIPT, TITLES
from viz.site import archives
from viz.site.host import QUESTIONS
from viz.site.licences import HEADING, licences
from viz.site.packages import fetched_packages

PAGES = ("explore", "decode", "lesson", "lab", "homework")
PAGE, LICENCES, PARTS = "index.html", "licences.txt", "parts"
MOST_EXAMPLES = 12  # that are recorded, for each model
MOST_CHAT_EXAMPLES = 3
_ENTRY = "site.js"
_SIGNS = {PAGE: f'await import("heedmap/{_ENTRY}")', LICENCES: HEADING}
_PART = re.compile(r"[0-9a-f]{20}\.bin")


def _check_folder(folder: Path) -> None:
    """A site may share its folder with other files, and replaces only its own."""
    if file := next(filter(Path.is_file, (folder / PARTS, folder, *folder.parents)), None):
        raise HeedmapError(f"{file} is a file, where the site needs a folder. Name another place.")
    for name, sign in _SIGNS.items():
        path = folder / name
        if path.exists() and not (path.is_file() and sign.encode() in path.read_bytes()):
            raise HeedmapError(
                f"{path} is not part of a Heedmap site. Move it, or name another folder."
            )


def _model_folders(sources: Sequence[str]) -> dict[str, Path]:
    """By name, with the one that the site opens on first."""
    folders: dict[str, Path] = {}
    for source in (*sources, *BUNDLED_MODELS):
        folder = find_folder(source)
        if folder is None or holds_hub_model(folder):
            raise HeedmapError(
                f"{source} is not the folder of a model that Heedmap trained, and only those run "
                "in a browser. Give such a folder, or use heedmap serve."
            )
        folder = folder.resolve()
        if folders.setdefault(folder.name, folder) != folder:
            raise HeedmapError(f"Two models would be called {folder.name}. Rename your folder.")
    return folders


class _Parts:
    """Each is named after its content, so a browser never has to ask whether it has changed."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def add(self, content: bytes) -> dict[str, object]:
        """Compressed here, since many static hosts do not compress."""
        name = f"{hashlib.sha256(content).hexdigest()[:20]}.bin"
        if name not in self.files:
            self.files[name] = gzip.compress(content, 6, mtime=0)
        return {"path": f"{PARTS}/{name}", "size": len(self.files[name])}


def _record(subjects: Sequence[Subject], chat_texts: Sequence[str]) -> list[Recorded]:
    answers: list[Recorded] = []
    for subject in subjects:
        answers += recorded_answers(subject, subject.backend.description.examples[:MOST_EXAMPLES])
    if chat_texts:
        answers += chat_answers(Subject(CHAT_MODEL, load_backend(CHAT_MODEL)), chat_texts)
    return list({json.dumps(answer[:2], sort_keys=True): answer for answer in answers}.values())


def _is_in_first_picture(answer: Recorded, first: Subject) -> bool:
    name, arguments, _ = answer
    origin = {"model": first.name, "request": {"text": first.backend.description.examples[0]}}
    wanted = [("captions", {"language": "en"}), ("trace", origin), ("flow", origin)]
    return (name, arguments) in wanted


def _write(folder: Path, parts: Mapping[str, bytes], top: Mapping[str, bytes]) -> None:
    """The page goes after its parts, so a build that is stopped leaves the last site whole."""
    (folder / PARTS).mkdir(parents=True, exist_ok=True)
    for name, content in parts.items():
        write_atomically(folder / PARTS / name, content)
    for name, content in top.items():
        write_atomically(folder / name, content)
    for path in (folder / PARTS).iterdir():
        if _PART.fullmatch(path.name) and path.name not in parts:
            path.unlink()


def build_site(folder: Path, sources: Sequence[str], say: Callable[[str], object]) -> int:
    """Return the site's size in bytes."""
    _check_folder(folder)
    folders = _model_folders(sources)
    subjects = [Subject(name, load_backend(path)) for name, path in folders.items()]
    packages, parts, models = fetched_packages(say), _Parts(), []
    runtime = {name: parts.add(file) for name, file in archives.runtime(packages).items()}
    for subject in subjects:
        name, backend = subject.name, subject.backend
        assert isinstance(backend, Translator)
        model = {
            "about": asdict(backend.description),
            "title": TITLES.get(name, name),
            "otherScript": OTHER_SCRIPT.get(name),
            "part": parts.add(archives.model_archive(folders[name], backend.checkpoint)),
        }
        models.append(model)
    has_chat = is_downloaded(CHAT_MODEL)
    chat_texts = subjects[0].backend.description.examples[: MOST_CHAT_EXAMPLES * has_chat]
    say("Recording the examples" + ", and part two of the lesson" * has_chat)
    answers = _record(subjects, chat_texts)
    embedded = [each for each in answers if _is_in_first_picture(each, subjects[0])]
    context: dict[str, object] = {  # SiteData in web/site/types.d.ts
        "models": models,
        "runtime": runtime,
        "worker": read_asset("site/worker.js").decode(),
        "host": f"{archives.PACKAGE}viz.site.host",
        "questions": list(QUESTIONS),
        "recorded": [(*each[:2], parts.add(each[2])) for each in answers if each not in embedded],
        "chatTexts": chat_texts,
        "doubt": OPENING,
    }
    page = standalone_html("Heedmap", PAGES, context, embedded, _ENTRY, downloads=True)
    top = {LICENCES: licences(packages, folders), PAGE: page.encode()}
    _write(folder, parts.files, top)
    if not has_chat:
        say(f"Part two of the lesson has no pictures, as {CHAT_MODEL} is not downloaded.")
    return sum(map(len, [*parts.files.values(), *top.values()]))

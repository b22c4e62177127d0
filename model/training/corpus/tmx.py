"""TMX 1.4: a row for each translation unit, and a column for each language."""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

import defusedxml.sax

from model.support.errors import HeedmapError
from model.training.corpus.tables import Table, table_by_name

_PLACEHOLDER = "\0"  # XML cannot hold one


class _TmxUnits(ContentHandler):
    CODES = ("bpt", "ept", "ph", "it", "ut")  # the original document's markup, not its words

    def __init__(self) -> None:
        super().__init__()
        self.units: list[tuple[int, dict[str, str]]] = []
        self.open: list[str] = []
        self.language = self.source_language = ""
        self.words: list[str] = []

    def setDocumentLocator(self, locator: Any) -> None:
        self.place = locator

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self.open.append(name)
        if name == "header":
            self.source_language = attrs.get("srclang", "").lower()
        elif name == "tu":
            self.units.append((self.place.getLineNumber(), {}))
        elif name == "tuv":
            self.language, self.words = (attrs.get("xml:lang") or attrs.get("lang", "")).lower(), []
        elif name == "ph":  # it stands for something, such as a line break or a picture
            self.words.append(_PLACEHOLDER)

    def characters(self, content: str) -> None:
        if self.open[-1] in ("seg", "hi") and not any(code in self.open for code in self.CODES):
            self.words.append(content)

    def endElement(self, name: str) -> None:
        if self.open.pop() == "tuv" and self.units:
            self.units[-1][1][self.language] = re.sub(
                r"\0+(?=\w)", " ", "".join(self.words)
            ).replace(_PLACEHOLDER, "")


def _language(tag: str) -> str:
    return re.split("[-_]", tag)[0]


def _column_names(units: Sequence[dict[str, str]]) -> dict[str, str]:
    """en-US and en-GB are one column, unless a unit has both. Scripts always stay apart."""
    variants = defaultdict(set)
    apart = {"zh"}
    for tags in {tuple(unit) for unit in units}:
        languages = list(map(_language, tags))
        for tag, language in zip(tags, languages, strict=True):
            variants[language].add(tag)
            if languages.count(language) > 1 or re.search(r"[-_][a-z]{4}\b", tag):
                apart.add(language)
    return {
        tag: language if len(tags) > 1 and language not in apart else tag
        for language, tags in variants.items()
        for tag in tags
    }


def _parse(content: bytes | str) -> _TmxUnits:
    handler, parser = _TmxUnits(), defusedxml.sax.make_parser()
    parser.forbid_external = False  # TMX files name a DTD; the parser never fetches it
    parser.setContentHandler(handler)
    parser.parse(
        io.BytesIO(content) if isinstance(content, bytes) else io.StringIO(content.lstrip())
    )
    return handler


def read_tmx(name: str, data: bytes | None, text: str) -> Table:
    """The parser reads the bytes, unless the user has named their encoding."""
    try:
        try:
            found = _parse(data or text)
        except (SAXParseException, ValueError, LookupError):
            found = _parse(text)  # expat cannot read GBK and its like, or guess an encoding
    except SAXParseException as error:
        raise HeedmapError(
            f"{name}, line {error.getLineNumber()}, is not valid XML ({error.getMessage()}). Mend "
            "it, or export the TMX file again."
        ) from None
    except defusedxml.DefusedXmlException:
        raise HeedmapError(
            f"{name} defines XML entities, which are refused. Remove them."
        ) from None
    names = _column_names([unit for _, unit in found.units])
    alike = (
        names[tag] for tag in sorted(names) if _language(tag) == _language(found.source_language)
    )
    return table_by_name(
        [(n, {names[tag]: v for tag, v in unit.items()}) for n, unit in found.units],
        first=names.get(found.source_language) or next(alike, ""),
    )

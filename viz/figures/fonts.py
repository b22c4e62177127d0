"""Finding fonts that between them have a figure's characters."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from fontTools.ttLib import TTFont

from model.support.errors import HeedmapError

Face = tuple[Path, int]  # a file, and which of its fonts
# Arimo has Helvetica's widths. Noto Emoji has plain outlines, unlike a system's colour emoji.
_FONT = Path(__file__).resolve().parent / "font"
_BUNDLED: list[Face] = [(_FONT / "Arimo.ttf", 0), (_FONT / "NotoEmoji.ttf", 0)]
_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "$WINDIR/Fonts",
    "$LOCALAPPDATA/Microsoft/Windows/Fonts",
)
# Installed fonts that cover many scripts. Any other is tried after these.
_PREFERRED = (
    *("arial", "dejavusans", "notosans-regular", "segoeui"),
    *("notosanscjk-regular", "msyh", "hiragino sans gb", "malgun", "arial unicode", "seguisym"),
)
_SIMPLIFIED_CHINESE = {"notosanscjk-regular": 2}  # in a collection of regional forms
# A PDF can hold colour or bitmap glyphs only in a Type 3 font, which publishers refuse.
_COLOUR_TABLES = ("CBDT", "COLR", "SVG ", "sbix")
_STYLED = re.compile(r"bold|italic|oblique|light|thin|black|lastresort")


@cache
def installed_faces() -> list[Face]:
    def rank(path: Path) -> tuple[int, bool, str]:
        name = path.stem.lower()
        place = _PREFERRED.index(name) if name in _PREFERRED else len(_PREFERRED)
        return place, "sans" not in name, name

    folders = (Path(os.path.expanduser(os.path.expandvars(folder))) for folder in _FOLDERS)
    files = [path for folder in folders for path in folder.rglob("*.[oOtT][tT][fFcC]")]
    plain = sorted((path for path in files if not _STYLED.search(path.stem.lower())), key=rank)
    return [(path, _SIMPLIFIED_CHINESE.get(path.stem.lower(), 0)) for path in plain]


@cache
def _characters(face: Face) -> frozenset[int]:
    try:
        with TTFont(face[0], fontNumber=face[1], lazy=True) as font:
            outlined = "glyf" in font or "CFF " in font
            if not outlined or any(table in font for table in _COLOUR_TABLES):
                return frozenset()
            return frozenset(font.getBestCmap() or ())
    except Exception:  # a damaged font can fail in any way, and another may serve
        return frozenset()


def faces_for(texts: Iterable[str]) -> list[Face]:
    """The main font first."""
    missing, faces = {ord(character) for text in texts for character in text}, []
    for face in (*_BUNDLED, *installed_faces()):
        if missing and missing & _characters(face):
            faces.append(face)
            missing -= _characters(face)
    if lacking := sorted(missing):
        sample = " ".join(map(chr, lacking[:6]))
        raise HeedmapError(
            f"A PDF carries its fonts, and none on the computer that runs Heedmap has {sample}. "
            "Install one that does, such as Noto, or save the figure as SVG."
        )
    return faces

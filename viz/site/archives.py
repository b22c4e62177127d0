"""What a browser needs to run a model: Python, libraries, our code, weights."""

import io
import json
import re
import tarfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from model.backends.checkpoint import CONFIG, TOKENIZER, WEIGHTS, WORDS, Checkpoint
from viz.site.host import TABLE
from viz.site.packages import PYODIDE, WHEELS, Package
from viz.site.precompile import precompiled
from viz.site.stand_ins.sentencepiece import Table

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = __name__.removesuffix("viz.site.archives")  # "heedmap." in an installed copy
_UNUSED = (  # paths in the libraries, and then in Python's own
    r"/tests/|_tests\.|\.dist-info/|\.(pyi|pxd|[ach]|cpp)$|lapack_lite",
    r"^numpy/(f2py|fft|random|testing|polynomial)/",
    r"^(multiprocessing|unittest|_pyrepl|pdb|doctest|pydoc)\b",
    r"^encodings/(cp(?!437)|mac_|iso|koi|euc|shift)",  # zipfile reads names as cp437
)
UNUSED = re.compile("|".join(_UNUSED))


def _zipped(files: Mapping[str, bytes]) -> bytes:
    """Stored, as the whole compresses better than each file, and undated, so it is repeatable."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), data)
    return content.getvalue()


def unzipped(archive: Path | io.BytesIO) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(archive) as opened:
        yield from ((name, opened.read(name)) for name in opened.namelist() if name[-1] != "/")


def _needed(archives: list[Path | io.BytesIO]) -> bytes:
    files = (file for archive in archives for file in unzipped(archive))
    return _zipped({name: data for name, data in files if not UNUSED.search(name)})


def from_npm(package: Path, name: str) -> bytes:
    with tarfile.open(package) as archive:
        file = archive.extractfile(f"package/{name}")
        assert file
        return file.read()


def our_code() -> bytes:
    paths = (path for folder in ("model", "viz") for path in (ROOT / folder).rglob("*.py"))
    inside = PACKAGE.replace(".", "/")
    return _zipped({inside + p.relative_to(ROOT).as_posix(): p.read_bytes() for p in paths})


def runtime(packages: Mapping[Package, Path]) -> dict[str, bytes]:
    """By the names that web/site/worker.js knows them by."""
    names = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
    files = {name: from_npm(packages[PYODIDE], name) for name in names}
    lock = json.loads(from_npm(packages[PYODIDE], "pyodide-lock.json")) | {"packages": {}}
    files |= {
        "pyodide-lock.json": json.dumps(lock).encode(),
        "python_stdlib.zip": _needed([io.BytesIO(files["python_stdlib.zip"])]),
        "libraries.zip": _needed([packages[wheel] for wheel in WHEELS]),
        "heedmap.zip": our_code(),
    }
    return files | {name: _zipped(each) for name, each in precompiled(files, PACKAGE).items()}


def tokenizer_table(serialized: bytes) -> Table:
    model = ModelProto.FromString(serialized)
    folding = []
    if model.normalizer_spec.precompiled_charsmap:
        folding = sentencepiece.SentencePieceNormalizer(model_proto=serialized).decompile()
    return Table(
        pieces=[each.piece for each in model.pieces],
        scores={each.piece: each.score for each in model.pieces if each.type == each.NORMAL},
        merges=model.trainer_spec.model_type == model.trainer_spec.BPE,
        adds_first_space=model.normalizer_spec.add_dummy_prefix,
        folding={ord(character): read_as for character, read_as in folding},
    )


def model_archive(folder: Path, checkpoint: Checkpoint) -> bytes:
    """The checkpoint's own files, and nothing else that is in its folder."""
    names = [CONFIG, WEIGHTS, TOKENIZER, *[WORDS] * (checkpoint.common_words is not None)]
    files = {name: (folder / name).read_bytes() for name in names}
    # Apart from the random low bytes, the high bytes of float16 weights compress well.
    files[WEIGHTS] = files[WEIGHTS][0::2] + files[WEIGHTS][1::2]
    return _zipped(files | {TABLE: msgspec.json.encode(tokenizer_table(files[TOKENIZER]))})

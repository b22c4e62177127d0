"""Have the teacher translate the chosen English, a shard at a time, so that it can resume."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import wordfreq
from tqdm import tqdm

from model.support.files import write_atomically
from recipes.en_fr.english import frame_missing_words, most_useful, tidy, words_of
from recipes.en_fr.teacher import Teacher
from recipes.recipe import read_rows

COMMON_WORDS = 30_000
SHARD = 4000


def choose_english(
    english: Path, pairs: Sequence[tuple[str, str]], teacher: Teacher, count: int
) -> list[str]:
    lines = list(dict.fromkeys(tidy(origin, text) for origin, text in read_rows(english)))
    seen = Counter(word for source in dict(pairs) for word in words_of(source))
    chosen = most_useful(lines, seen, wordfreq.get_frequency_dict("en"), count)
    common = wordfreq.top_n_list("en", COMMON_WORDS)
    wanted = [word for word in common if word.isascii() and word.isalpha() and len(word) > 2]
    framed = frame_missing_words(wanted, lines, seen, teacher.usual_spelling, random.Random(0))
    return (framed[: count // 4] + chosen)[:count]  # the least useful give way


def distil(
    english: Path, pairs: Sequence[tuple[str, str]], work: Path, count: int, threads: int
) -> None:
    """Fill work/taught/ with `count` lines of English, French and the teacher's confidence."""
    done = work / "taught" / "done"
    if done.exists():
        return
    common = wordfreq.top_n_list("fr", 60_000)
    french = [*(target for _, target in pairs), *common, *map(str.capitalize, common[:10_000])]
    teacher = Teacher(work / "teacher", french, threads)
    chosen = work / "english.txt"
    if not chosen.exists():
        write_atomically(chosen, "\n".join(choose_english(english, pairs, teacher, count)).encode())
    lines = chosen.read_text(encoding="utf-8").split("\n")
    (work / "taught").mkdir(exist_ok=True)
    for first in tqdm(range(0, len(lines), SHARD), desc="Teacher", unit="shard"):
        shard, sources = work / "taught" / f"{first:06}.tsv", lines[first : first + SHARD]
        if not shard.exists():
            answers = zip(sources, teacher.translate(sources), strict=True)
            rows = "".join(f"{s}\t{t}\t{score:.3f}\n" for s, (t, score) in answers)
            write_atomically(shard, rows.encode())
    done.touch()

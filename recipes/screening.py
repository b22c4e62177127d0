"""Keeping obscenities, dev sentences and the sentences that we show out of the training pairs."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from model.support.text import normalize
from model.training.chinese import simplifications
from model.training.corpus.pairs import Pair

HELD_OUT = Path(__file__).parent / "written" / "held-out.txt"

_ENGLISH = r"""
    \w*fuck\w* \w*shit(?!ake)\w* \w*bitch\w* bastards? cunts? (dumb|jack|bad|smart)?ass(es|holes?)?
    arse(holes?)? dick(s|heads?)? cock(s|suckers?)? puss(y|ies) whor(e|es|ish|ehouse) slut\w*
    piss\w* crap(py|s)? (god)?damn\w* dammit tits? titties boobs? wank\w* twats? bollocks buggers?
    nigg(er|a)s? negro(es)? fag(got)?s? chinks? japs? retard(s|ed) porn\w* blowjobs? dildos? horny
    masturbat\w* orgasm\w* ejaculat\w* penis(es)? vaginas? anus anal semen rap(e|es|ed|ing|ists?)
    pricks? hookers? pimps? turds? douche(bag)s?
"""
_FRENCH = r"""
    \w*merd\w* putains? putes? bordel\w* con(s|ne|nes|nards?|nasses?|neries?)? déconn(e|es|er|ez|é)
    salop\w* salauds? encul\w* enfoiré\w* fout(re|u|ue|us|ues|ez|ent|ait|ais|ons|aises?|oir)?
    (en|me|te|tu|je)\ fous fous-\w+ chi(er|e|é|ez|ant|ante|ants|ottes) bites couill\w* culs?
    niqu(e|er|é|ez) bais(e|é|ée|és|ées|ez|ent|ait|ais) nichons? pétasses? garces? branl\w* bâtard\w*
    pédés? nègres? négresses? pénis vagins? viol(s|eurs?|ée|ées)? ta\ gueule orgasm\w* éjacul\w*
"""
_CHINESE = """
    他妈的 你妈的 妈的逼 操你 肏 屌 屄 傻逼 傻屄 牛逼 装逼 婊 贱人 贱货 王八蛋 混蛋 狗屎
    狗屁 放屁 鸡巴 卧槽 我操 滚蛋 做爱 性交 口交 手淫 自慰 阴茎 阴道 强奸 色情 黑鬼 杂种
"""
_RUDE = re.compile(
    r"\b({})\b|{}".format(
        "|".join(re.split(r"(?<!\\)\s+", (_ENGLISH + _FRENCH).strip())), "|".join(_CHINESE.split())
    )
)


@cache
def _folding() -> dict[int, str]:
    return str.maketrans(simplifications())


def simplified(text: str) -> str:
    return text.translate(_folding())


def is_rude(text: str) -> bool:
    """The lists err towards rude: a harmless "con" or "prick" goes with the others."""
    return bool(_RUDE.search(simplified(text).lower()))


def _words(text: str) -> list[str]:
    """Without case or punctuation. Each Chinese character counts as a word."""
    return re.findall(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+", simplified(text).lower())


def screened(pairs: Sequence[Pair], dev: Iterable[Pair], examples: Iterable[str]) -> list[Pair]:
    """Drop the rude pairs, and those with a dev sentence or a sentence that we show or check.

    One that we show also goes with its words in another order, or as a part of a longer source.
    """
    scored = {" ".join(_words(side)) for pair in dev for side in pair}
    lines = [*HELD_OUT.read_text(encoding="utf-8").splitlines(), *examples]
    shown = [_words(normalize(line)) for line in lines]
    bags = {tuple(sorted(words)) for words in shown}
    inside = re.compile("|".join(rf"\b{' '.join(words)}\b" for words in shown if words[3:]))

    def allowed(pair: Pair) -> bool:
        source, target = map(_words, pair)
        return not (
            is_rude(" | ".join(pair))
            or not scored.isdisjoint((" ".join(source), " ".join(target)))
            or tuple(sorted(source)) in bags
            or inside.search(" ".join(source))
        )

    kept = set(filter(allowed, set(pairs)))
    return [pair for pair in pairs if pair in kept]

"""Parts of messages that must read well whatever they are given."""

import re


def counted(count: float, noun: str, plural: str = "") -> str:
    """As in "1 token" and "1,200 tokens"."""
    return f"{count:,.10g} {noun if count == 1 else plural or noun + 's'}"


def reason_of(error: BaseException) -> str:
    """Another library's error, as a phrase: its first line, less any sentence that runs on."""
    line, _, rest = str(error).strip().partition("\n")
    line = line.strip()
    if rest and line.endswith((":", ",")):  # it introduces the lines below
        whole = re.match(r"(.+\.) ", line)
        line = whole[1] if whole else " ".join(f"{line} {rest.strip().splitlines()[0]}".split())
    return line.rstrip(".,:; ")[:300] or type(error).__name__

"""python -m benchmarks [NAME ...]: run the named benchmarks, or all, and print a table."""

import sys

from benchmarks import classroom, drawing, effects, lines, site, tracing, training
from benchmarks.measure import Limit

_HEADER = "| Work | Heedmap | {} | Ratio | Target | |\n|---|---|---|---|---|---|"
BENCHMARKS = {
    "backlog": classroom.backlog,
    "bundled": tracing.bundled,
    "hub": tracing.hub,
    "lines": lines.batched,
    "effects": effects.patching,
    "switch": drawing.head_switch,
    "flow": drawing.flow_frames,
    "bertviz": drawing.long_input,
    "start": drawing.start_up,
    "site": site.loading,
    "site-sentence": site.new_sentence,
    "mark": site.marking,
    "visitors": classroom.visitors,
    "hog": classroom.hog,
    "crowd": classroom.crowd,
    "memory": classroom.memory,
    "toy": training.toy,
    "corpus": training.corpus_scaling,
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(BENCHMARKS)}.")
    print(_HEADER.format("Peer"))
    rows = []
    for name in names or BENCHMARKS:
        for row in BENCHMARKS[name]():
            rows.append(row)
            if not isinstance(row, Limit):
                print(row, flush=True)
    if limits := [row for row in rows if isinstance(row, Limit)]:
        print("", _HEADER.format("Limit"), *limits, sep="\n")
    return int(not all(row.met for row in rows))


sys.exit(main(sys.argv[1:]))

"""python -m benchmarks [NAME ...]: run the named benchmarks, or all, and print a table."""

import sys

from benchmarks import classroom, drawing, effects, lines, tracing, training

BENCHMARKS = {
    "bundled": tracing.bundled,
    "hub": tracing.hub,
    "lines": lines.batched,
    "effects": effects.patching,
    "switch": drawing.head_switch,
    "bertviz": drawing.long_input,
    "start": drawing.start_up,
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
    print("| Work | Heedmap | Beside | Ratio | Target | |\n|---|---|---|---|---|---|")
    missed = False
    for name in names or BENCHMARKS:
        for row in BENCHMARKS[name]():
            print(row, flush=True)
            missed |= not row.met
    return int(missed)


sys.exit(main(sys.argv[1:]))

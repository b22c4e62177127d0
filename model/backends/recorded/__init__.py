"""Attention from a network that Heedmap does not run: a user's own module, or bare weights.

While the module runs:
    watcher.py    sees each operation that torch runs, and hands it to follower.py
    ledger.py     keeps what each tensor was computed from (ancestry.py), and where each of its
                  numbers came from (trails.py, linking.py)
    by_hand.py and fused.py read a Look (looks.py) when weights meet values
    timeline.py   files each Look under a layer

Afterwards, in recording.py:
    explain.py    checks Q and K against the weights
    kinds.py      tells an encoder from a decoder
    review.py     writes the notes, from the checks in findings.py
"""

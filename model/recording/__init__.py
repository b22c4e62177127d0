"""Attention from a network that Heedmap does not run: a user's own module, or bare weights.

While the module runs:
    watcher.py       sees each operation that torch runs, and hands it to follower.py
    tensor_table.py  keeps which inputs and layers each tensor depends on (ancestry.py), and which
                     element each of its elements was computed from (provenance.py, linking.py)
    by_hand.py and fused.py make an AttentionCall when weights are multiplied by values
    timeline.py      groups the calls into layers, within the memory that budget.py allows

Afterwards, in recording.py:
    explain.py       checks Q and K against the weights
    kinds.py         tells an encoder from a decoder
    review.py        writes the notes, from the checks in findings.py
"""

"""Attention from a network that Heedmap does not run: a user's own module, or bare weights.

watcher.py sees each operation that torch runs, and follower.py keeps what each tensor was computed
from (ancestry.py) and where each of its numbers came from (trails.py). When weights meet values,
by_hand.py or fused.py reads a Look, and timeline.py files it under a layer. Afterwards explain.py
checks Q and K against the weights, kinds.py sorts the layers, review.py writes the notes, and
recording.py makes the Trace.
"""

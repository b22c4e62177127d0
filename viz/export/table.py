"""Attention weights as CSV."""

import csv
import io

from model.trace.records import Attention, head_weights


def as_text(label: str) -> str:
    """Put an apostrophe before a label that a spreadsheet would take for a formula or a value."""
    like_a_value = label.upper() in ("TRUE", "FALSE") or any(map(str.isdigit, label))
    return f"'{label}" if label[0] in "=+-@'#" or like_a_value else label


def weights_csv(attention: Attention, head: int | None) -> bytes:
    """One row per query and key position, for one head or for the layer's mean."""
    weights = head_weights(attention, head)
    which = (attention.kind, attention.layer, "mean" if head is None else head)
    keys = list(map(as_text, attention.key_tokens))
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow("kind layer head query_position query key_position key weight".split())
    for row, query in enumerate(map(as_text, attention.query_tokens)):
        writer.writerows(
            (*which, row, query, column, keys[column], f"{weight:.8f}")
            for column, weight in enumerate(weights[row].tolist())
        )
    return table.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses the encoding

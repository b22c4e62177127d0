"""What the server sends to the views."""

import base64
import io
import json
import re
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from model.analysis.heads import all_scores, opening_head, rank_links
from model.support.errors import HeedmapError
from model.trace.records import Panel
from tests import odd_traces
from tests.helpers import ROOT, close, run, unpack
from viz import browser_types, bundle
from viz.export import animation

WEB = ROOT / "viz" / "web"


def test_the_browsers_types_and_limits_are_current():
    for name, text in browser_types.generated().items():
        assert (WEB / name).read_text("utf-8") == text, "Run `python -m viz.browser_types`."


def test_what_is_sent_has_the_generated_types(model, trace, tmp_path):
    """tsc refuses a literal with a field too many, a field too few or one of another type."""
    traces = [
        model.trace("Hi.", strategy="beam", beams=2),
        odd_traces.students_module(),
        odd_traces.capped_with_sinks(),
        odd_traces.classifier(trace),
    ]
    headers = [unpack(bundle.first_view(each))["header"] for each in traces]
    for header in headers:
        assert header.pop("hidden").keys() <= set(get_args(Panel))
    kinds = [kind for header in headers for kind in header.pop("kinds").values()]
    (tmp_path / "sent.ts").write_text(
        f'const headers: Omit<TraceHeader, "kinds" | "hidden">[] = {json.dumps(headers)};\n'
        f"const kinds: KindInfo[] = {json.dumps(kinds)};\n"
    )
    flags = "--noEmit --strict --skipLibCheck --noResolve --lib es2023".split()
    tsc = ["node", ROOT / "node_modules/typescript/bin/tsc"]
    status, said, _ = run(*flags, WEB / "generated/types.d.ts", tmp_path / "sent.ts", command=tsc)
    assert (status, said) == (0, "")


def test_the_sinks_keys_are_those_that_its_score_counts(trace):
    for each in (trace, odd_traces.capped_with_sinks()):
        kinds = unpack(bundle.first_view(each))["header"]["kinds"]
        for layer in each.attentions:
            info, number = kinds[layer.kind], str(layer.layer)
            rows = layer.weights[:, layer.mask.sum(axis=1) > 1]
            on_sinks = rows[:, :, info["byLayer"][number]["sinkKeys"]].sum(axis=2).mean(axis=1)
            close(info["scores"]["sink"][number], on_sinks, 1e-4)
    kinds = unpack(bundle.first_view(trace))["header"]["kinds"]
    found = [kinds[kind]["byLayer"]["0"]["sinkKeys"] for kind in ("encoder", "decoder")]
    assert found == [[len(trace.encoder.tokens) - 1], [0]]  # <end>, and <start>


def test_plotlys_private_parts_are_used_in_one_file():
    private = re.compile(
        r"_full[A-Z]|calcdata|Plotly\.Fx|main-svg|svg-container|js-plotly|\.hm |\.xtick"
    )
    files = [path for path in WEB.rglob("*.*") if private.search(path.read_text(encoding="utf-8"))]
    assert files == [WEB / "draw" / "plotly-internals.js"]


def test_weights_are_sent_only_where_q_and_k_are_not():
    trace = odd_traces.students_module()
    names = unpack(bundle.first_view(trace))["arrays"]
    assert {"decoder/1/1/q", "decoder/3/2/weights"} <= names.keys()
    assert not {"decoder/1/1/weights", "decoder/0/0/q"} & names.keys()
    fetched = unpack(bundle.more_arrays(trace, ["decoder/7/0/weights"]))["arrays"]
    assert fetched["decoder/7/0/weights"][1:3] == [4, 4]
    with pytest.raises(HeedmapError, match="does not hold"):
        bundle.more_arrays(trace, ["decoder/7/0/q"])


def test_a_thumbnail_keeps_nan_apart_from_any_weight():
    levels = bundle.thumbnails(np.float32([[[np.nan, 7, 1, 0.25, -1]]]))
    assert levels.tolist() == [[[255, 254, 254, 127, 0]]]


def test_heads_are_scored_and_ranked_by_the_models_own_layer_numbers():
    trace = odd_traces.students_module()
    for name, scores in all_scores(trace.attention("decoder", 3), trace).items():
        assert scores is None or np.isfinite(scores).all(), name
    assert opening_head(trace).layer in (1, 3, 4, 7)
    ranked = rank_links(replace(trace, attentions=trace.attentions[:2]), "decoder", 1, 0)
    assert sorted(head.layer for head in ranked) == [1, 1, 3, 3, 3]


def frame(width, height, colour="red"):
    file = io.BytesIO()
    Image.new("RGB", (width, height), colour).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def test_frames_become_a_gif():
    gif = animation.assemble_gif([frame(8, 4), frame(8, 4, "blue")])
    assert Image.open(io.BytesIO(gif)).n_frames == 2


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([frame(70000, 2)], "at most 1600 pixels"),
        ([frame(8, 4), frame(4, 8)], "differ in size"),
        ([], "1 to 80 steps"),
        ([frame(1, 1)] * 81, "1 to 80 steps"),
        (["é"], "damaged"),
        ([frame(64, 64)[:80]], "damaged"),
    ],
    ids=["wide", "unequal", "none", "many", "not base64", "cut"],
)
def test_bad_frames_are_refused(frames, reason):
    with pytest.raises(HeedmapError, match=reason):
        animation.assemble_gif(frames)

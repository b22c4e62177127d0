import zipfile

import numpy as np

import heedmap
from model.analysis.experiments import head_effects
from tests.helpers import SENTENCE, close


def run_experiment(tab, title):
    tab.open("lab")
    assert len(tab.texts(".experiment-card")) == 4 and not tab.texts(".page select, .page input")
    tab.page.get_by_text(title).click()
    return tab.settle()


def test_a_switch_reruns_the_model_follows_the_visitor_alone_and_resets(
    tab, new_tab, url, model, trace
):
    broken = model.trace(SENTENCE, positions=False)
    run_experiment(tab, "Take away word order")
    assert tab.text(".output") == broken.output != trace.output and tab.texts("mark")
    forced = model.trace(SENTENCE, positions=False, target=[t.id for t in trace.predicted])
    after = [float(text.strip("<%")) for text in tab.texts(".changes td:nth-child(3)")]
    close(after, [100 * step.chosen.probability for step in forced.steps], 0.51)
    for page in ("Decode", "Lesson", "Train", "Explore"):
        assert "no positional encoding" in tab.go_to(page).text(".experiment")
    assert new_tab(url).open().text(".output") == trace.output
    assert tab.press("Reset").text(".output") == trace.output and not tab.texts(".experiment")


def test_heads_and_links_are_switched_off_by_clicks(tab, model):
    tab.open("lab", tool="break", token=4, key=2).press("Switch off cross layer 0, head 3").press(
        "Block"
    )
    expected = model.trace(SENTENCE, ablate=[("cross", 0, 3)], block=[("cross", 4, 2)]).attention(
        "cross", 2
    )
    tab.go_to("Explore").press("Cross-attention, layer 2, head 1")
    close(tab.drawn(), np.where(expected.mask, expected.weights[1], np.nan))
    assert len(tab.texts(".thumb.off")) == 1


def test_the_sweep_maps_every_head(tab, model, trace):
    run_experiment(tab, "Which heads matter?").page.get_by_text("72 of 72").wait_for()
    close(tab.settle().drawn()[7], head_effects(model._backend, trace, "cross", 1), 1e-3)


def test_beams_and_steering(tab, model, trace):
    run_experiment(tab, "Watch beam search")
    beams = model.trace(SENTENCE, strategy="beam")
    assert len(tab.texts(".branch.winner")) == len(beams.steps) and tab.texts(".branch.dropped")
    tab.press("Greedy").page.locator(".lab-controls .bar").nth(1).click()
    assert (
        tab.settle().text(".output")
        == model.trace(SENTENCE, target=[trace.steps[0].candidates[1].id]).output
    )
    tab.page.get_by_label("Target").fill("Hier,")
    assert tab.key("Enter").text(".output") == model.trace(SENTENCE, target="Hier,").output
    assert len(tab.texts(".lens tbody tr")) == 3


def test_finding_heads_by_pattern_and_by_link(tab, model, trace):
    tab.open("lab", tool="find").press("Built-in text")
    best = model.find_heads("previous-token")[0]
    assert tab.text(".bar-label") == f"{best.kind} L{best.layer}H{best.head}"
    tab.press("Which heads link these?")
    tab.page.get_by_role("group", name="To", exact=True).get_by_text("car").click()
    row = trace.attention("cross").query_tokens.index("voiture")
    close(
        tab.settle().numbers(".bar-value")[0],
        max(a.weights[:, row, 4].max() for a in trace.layers("cross")),
        0.006,
    )


def test_tired_against_wide_finds_berts_head_with_linked_hover(tab, downloaded):
    run_experiment(tab, "Tired or wide?").page.get_by_text("B − A").wait_for()
    assert tab.settle().text(".bar-label") == "encoder L6H10"
    close([tab.drawn(0)[10, 2], tab.drawn(1)[10, 8]], [0.284, 0.590], 1e-3)
    close(tab.drawn(2), tab.drawn(1) - tab.drawn(0))
    tab.page.mouse.move(*tab.cell(10, 8))
    tab.page.wait_for_function("document.querySelectorAll('.hovertext').length === 3")
    assert all(text.startswith("it → street") for text in tab.texts(".hovertext"))


def test_training_live_then_scrubbing_opening_and_downloading(tab, tmp_path):
    tab.open("train").press("Train").page.get_by_text("Training. Step").wait_for()
    tab.page.get_by_text("Finished.").wait_for()
    learned = tab.settle().drawn(2)
    assert np.fliplr(learned[:8, :8]).diagonal().mean() > 2 / 9
    tab.page.get_by_label("Moment of the run").fill("0")
    assert (
        "Step 0," in tab.settle().text(".player-status") and tab.drawn(2).std() < learned.std() / 2
    )
    zipfile.ZipFile(tab.download("Download")).extractall(tmp_path)
    assert heedmap.load(tmp_path / "toy-reverse").trace("1 2 3 4 5").output == "5 4 3 2 1"
    tab.press("Decode").page.wait_for_selector(".page-decode .bar")
    assert tab.text(".output") == "6 2 9 5 7 4 1 3"


def test_training_can_be_stopped(tab):
    tab.open("train").choose("Layers", "3").press("Train").page.get_by_text(
        "Training. Step"
    ).wait_for()
    tab.press("Stop").page.get_by_text("Stopped. Step").wait_for()
    assert "Step 600" not in tab.text(".player-status")

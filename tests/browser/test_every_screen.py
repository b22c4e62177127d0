"""Three rules on every page: controls work, what is chosen is in view, and names and sums agree."""

from pathlib import Path

import pytest

from tests.browser.driver import PHONE
from tests.helpers import LONG

pytestmark = pytest.mark.full
FAULTS = (Path(__file__).parent / "screen_faults.js").read_text(encoding="utf-8")
TEXTS = {
    "en-fr": ["Hello", "The old woman reads a very interesting book.", LONG],
    "zh-en": ["她昨天在公园里见到了她的朋友。"],
}
# Each page, and the buttons that lead to its screens.
SCREENS = {
    "": ["Heatmap", "Options", "Lines", "Q K V", "Positions", "Text", "Options"],
    "decode": ["Flow", "Matrices"],
    "lab": ["Find heads", "Break it", "Test every head", "Steer", "Compare", "Experiments"],
    "lesson": ["Next ›", "Next ›"],  # test_lesson.py has every step
}


def stuck_sliders(tab):
    """Drag each slider by the mouse, then send it back by the keys."""
    stuck = []
    for slider in tab.page.locator(".heedmap [type=range]:enabled").filter(visible=True).all():
        first, least, most = slider.evaluate("s => [s.valueAsNumber, +s.min, +s.max]")
        if least == most:
            continue
        slider.scroll_into_view_if_needed()
        box, end = slider.bounding_box(), 0 if first == most else 1
        y = box["y"] + box["height"] / 2
        tab.page.mouse.move(box["x"] + box["width"] / 2, y)
        tab.page.mouse.down()
        tab.page.mouse.move(box["x"] + box["width"] * end, y, steps=2)
        tab.page.mouse.up()
        dragged = float(tab.settle() and slider.input_value())
        keyed = float(tab.key("ArrowLeft" if end else "ArrowRight") and slider.input_value())
        if dragged == first or keyed == dragged:
            stuck.append(f"stuck: {slider.get_attribute('aria-label')}")
    return stuck


@pytest.mark.parametrize("device", [{}, PHONE], ids=["laptop", "phone"])
@pytest.mark.parametrize("page", SCREENS, ids=lambda page: page or "explore")
def test_the_three_rules(new_tab, url, device, page):
    tab, faults = new_tab(url, **device), []
    for model, texts in TEXTS.items():
        tab.open(page, model=model)
        for text in texts:
            tab.type_sentence(text)
            for button in SCREENS[page]:
                tab.press(button).page.wait_for_selector('[data-key="job"]', state="detached")
                tab.settle().page.evaluate("scrollTo(0, 0)")
                found = tab.page.evaluate(FAULTS) + (stuck_sliders(tab) if text == texts[0] else [])
                faults += [f"{button}, {text[:12]}: {fault}" for fault in found]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["laptop", "phone"])
def test_the_three_rules_in_train(new_tab, url, device):
    tab = new_tab(url, **device).open("train")
    assert not tab.page.evaluate(FAULTS) + stuck_sliders(tab)


def test_the_rules_can_be_broken(tab):
    tab.open(head="mean", token=1, key=1).page.evaluate(
        """() => {
          document.querySelector('.stage b').textContent = '9.999';
          document.querySelector('.lead .role-k').textContent = '“absent”';
          const cover = '<div style="position:fixed;inset:0 0 0 80%;z-index:9"></div>';
          document.querySelector('.heedmap').insertAdjacentHTML('beforeend', cover);
        }"""
    )
    kinds = {fault.partition(":")[0] for fault in tab.page.evaluate(FAULTS)}
    assert kinds == {"does not add up", "named, and not in view", "covered"}

"""The keyboard, axe-core and Firefox."""

import pytest
from marionette_driver import By, Keys

from tests.browser.driver import firefox
from tests.browser.test_lesson import STEPS, move_on
from tests.helpers import ROOT, close

pytestmark = pytest.mark.full
AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
PLACES = [
    *(("", {"view": view}) for view in ("heatmap", "lines", "qkv", "positions", "text")),
    *(("decode", {"step": 4, "picture": picture}) for picture in ("flow", "matrices")),
    *(
        ("lab", {"tool": tool, "strategy": "beam"})
        for tool in ("", "find", "break", "sweep", "steer", "compare")
    ),
    ("train", {}),
]


def serious_faults(tab):
    if not tab.page.evaluate("'axe' in window"):
        tab.page.add_script_tag(path=AXE)
    found = tab.page.evaluate(
        "axe.run('.heedmap, .heedmap-bar').then((result) => result.violations)"
    )
    return [
        (f["id"], f["nodes"][0]["html"]) for f in found if f["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_serious_fault(new_tab, url, scheme):
    tab = new_tab(url, color_scheme=scheme, reduced_motion="reduce")
    faults = [fault for page, link in PLACES for fault in serious_faults(tab.open(page, **link))]
    assert tab.page.locator(".heedmap").get_attribute("data-theme") == scheme
    tab.open("lesson")
    for step in STEPS:
        faults += serious_faults(tab.key("PageDown") if step.answer else tab)
        move_on(tab)
    assert not faults


def test_the_main_path_needs_no_mouse(tab, trace):
    def tab_to(name):
        for _ in range(60):
            tab.page.keyboard.press("Tab")
            if name in tab.page.evaluate(
                "document.activeElement.ariaLabel ?? document.activeElement.textContent"
            ):
                return
        pytest.fail(f"Tab never reached {name}")

    tab.open(layer=0, head=0, token=0)
    tab_to("Cross-attention, layer 0, head 0")
    tab.key("ArrowRight")
    tab_to("Q K V")
    tab.key("Enter")
    tab_to("Options")
    tab.key("Enter")
    tab_to("Token")
    tab.key("ArrowDown").key("ArrowDown")
    close(tab.numbers("tbody .calc-weight"), trace.attention("cross", 0).weights[1, 2], 0.0006)


def test_the_main_path_in_firefox(url, model, tmp_path):
    with firefox(tmp_path) as (browser, script, until):
        browser.navigate(f"{url}?text=")
        until("document.querySelector('.notice')")
        browser.find_element(By.CSS_SELECTOR, "[aria-label=Sentence]").send_keys(
            "I miss you." + Keys.ENTER
        )
        until("document.querySelector('.hm image')")
        browser.find_element(By.CSS_SELECTOR, "[data-head='cross.1.2']").click()
        until("location.search.includes('head=2')")
        drawn = script(
            "document.querySelector('.js-plotly-plot').data[0].z.map((row) => Array.from(row))"
        )
        close(drawn, model.trace("I miss you.").attention("cross", 1).weights[2])
        browser.navigate(f"{url}decode?text=Hi")
        until("document.querySelector('.play')")
        browser.find_element(By.CSS_SELECTOR, ".play").click()
        until("document.querySelector('.player-status').textContent.includes('end token')")
        browser.navigate(f"{url}lesson?at=softmax")
        until("document.querySelector('.prose mfrac')?.getBoundingClientRect().height > 20")

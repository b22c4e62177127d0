"""A real browser tab that fails its test on any console error or outside request."""

import contextlib
import re
import shutil
from urllib.parse import parse_qsl, urlencode, urlsplit

import numpy as np
from marionette_driver import Wait
from marionette_driver.marionette import Marionette

from tests.helpers import free_port

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]
LINK = "(location.search || location.hash).slice(1)"
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def launch(playwright):
    """The system's Chromium if there is one, else the one that Playwright installed."""
    path = shutil.which("chromium") or shutil.which("google-chrome")
    return playwright.chromium.launch(executable_path=path, args=QUIET)


@contextlib.contextmanager
def firefox(folder):
    """Yield the browser, and functions that evaluate a script and that wait until one holds."""
    binary = shutil.which("firefox-esr") or shutil.which("firefox")
    assert binary, "Firefox is not installed. Run make test-full, which installs it."
    log = str(folder / "log")
    browser = Marionette(
        bin=binary, headless=True, port=free_port(), gecko_log=log, startup_timeout=180
    )
    browser.start_session()

    def script(source):
        return browser.execute_script(f"return {source}", sandbox=None)

    def until(source):
        settled = f"{source} && !!document.querySelector('.heedmap[aria-busy=false]')"
        Wait(browser, 90).until(lambda _: script(settled), message=source)

    try:
        browser.set_window_rect(width=1280, height=800)
        yield browser, script, until
    finally:
        browser.quit(in_app=False)
        browser.cleanup()


class Tab:
    def __init__(self, browser, url, **options):
        self.url, self.problems, self.requests = url, [], []
        self.context = browser.new_context(
            **({"viewport": {"width": 1280, "height": 720}} | options)
        )
        self.context.set_default_timeout(90_000)
        self.page = page = self.context.new_page()
        page.on("console", lambda m: m.type == "error" and self.problems.append(m.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("request", lambda request: self.note(request.url))
        page.on("websocket", lambda socket: self.note(socket.url))

    def note(self, url):
        if not url.startswith(("data:", "blob:", "file:", "about:")):
            self.requests.append(url)
            if urlsplit(url).hostname != "127.0.0.1":
                self.problems.append(f"left loopback: {url}")

    def open(self, path="", **link):
        self.page.goto(f"{self.url}{path}{'?' * bool(link)}{urlencode(link)}")
        return self.settle()

    def settle(self):
        self.page.wait_for_selector('.heedmap[aria-busy="false"]', state="attached")
        return self

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()
        return self.settle()

    def choose(self, label, option):
        self.page.locator(".heedmap").get_by_label(label, exact=True).select_option(label=option)
        return self.settle()

    def options(self):
        """Open Explore's options, unless they are open."""
        is_open = self.page.locator(".view-controls > [aria-expanded=true]").count()
        return self if is_open else self.press("Options")

    def key(self, key):
        self.page.keyboard.press(key)
        return self.settle()

    @property
    def sentence(self):
        return self.page.locator(".heedmap-bar").get_by_label(re.compile("^(Sentence|Message)$"))

    @property
    def link(self):
        search = self.page.evaluate(LINK)
        return dict(parse_qsl(search, keep_blank_values=True))

    def wait_for_link(self, **expected):
        self.page.wait_for_function(
            f"(pairs) => pairs.every(([k, v]) => new URLSearchParams({LINK}).get(k) === v)",
            arg=[[*pair] for pair in expected.items()],
        )
        return self.settle()

    def type_sentence(self, text):
        box = self.sentence
        box.fill(text)
        box.press("Enter")
        return self.wait_for_link(text=text)

    def go_to(self, name):
        self.page.get_by_role("link", name=name, exact=True).click()
        self.page.wait_for_selector(f".page-{name.lower()}", state="attached")
        return self.settle()

    def pick_model(self, title):
        self.page.get_by_role("combobox", name="Model").click()
        self.page.get_by_role("combobox", name="Model").fill(title)
        self.page.get_by_role("option", name=title, exact=True).click()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def text(self, selector):
        return self.page.locator(selector).first.text_content()

    def numbers(self, selector):
        return np.array([float(text.replace("−", "-")) for text in self.texts(selector)])

    def drawn(self, index=0):
        """The values that a Plotly heatmap holds. Masked and unwritten cells are NaN."""
        plot = self.page.locator(".js-plotly-plot").nth(index)
        return np.array(plot.evaluate("p => p.data[0].z.map(row => Array.from(row))"), float)

    def cell(self, row, column, index=0):
        """The centre of a heatmap's cell on the page."""
        rows, columns = self.drawn(index).shape
        box = self.page.locator(".js-plotly-plot").nth(index).locator(".nsewdrag").bounding_box()
        return box["x"] + box["width"] * (column + 0.5) / columns, box["y"] + box["height"] * (
            row + 0.5
        ) / rows

    def hover_cell(self, row, column):
        """The hover label. The page above a plot may still be moving it, so this aims again."""
        while True:
            place = self.cell(row, column)
            self.page.mouse.move(0, 0)
            self.page.wait_for_selector(".hovertext", state="detached")
            self.page.mouse.move(*place)
            label = self.text(".hovertext")
            if self.settle().cell(row, column) == place:
                return label

    def click_cell(self, row, column):
        self.hover_cell(row, column)
        self.page.mouse.click(*self.cell(row, column))
        return self.settle()

    def download(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=name, exact=True).click()
        return download.value.path()


class SiteTab(Tab):
    """On the static site, the link follows a "#"."""

    def open(self, path="", **link):
        link = {"page": path, **link} if path else link
        self.page.goto("about:blank")
        self.page.goto(f"{self.url}{'#' * bool(link)}{urlencode(link)}")
        return self.settle()

    def pick_model(self, title):
        self.page.get_by_label("Model", exact=True).select_option(label=title)

    def wait_for_model(self):
        """It has begun to load, and then either runs or has failed."""
        self.page.wait_for_selector('.site-progress[aria-busy="false"]', state="attached")
        return self

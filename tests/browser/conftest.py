import pytest
from playwright.sync_api import sync_playwright

from tests.browser.driver import Tab, launch
from tests.helpers import download_models, serving


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="package")
def url():
    with serving() as address:
        yield address


@pytest.fixture(scope="package")
def downloaded():
    download_models("bert-base-uncased", "t5-small", "distilgpt2")


@pytest.fixture
def new_tab(browser):
    tabs = []

    def make(address, **options):
        tabs.append(Tab(browser, address, **options))
        return tabs[-1]

    yield make
    problems = [problem for tab in tabs for problem in tab.problems]
    for tab in tabs:
        tab.context.close()
    assert not problems


@pytest.fixture
def tab(new_tab, url):
    return new_tab(url)

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.driver import Tab, launch
from tests.helpers import download_models, serving, sign_in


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

    def make(address, owner=True, kind=Tab, **options):
        """A tab on a Heedmap server is the owner's, unless `owner` is False."""
        tabs.append(kind(browser, address, **options))
        return sign_in(tabs[-1]) if owner and address.startswith("http://") else tabs[-1]

    yield make
    problems = [problem for tab in tabs for problem in tab.problems]
    for tab in tabs:
        tab.context.close()
    assert not problems


@pytest.fixture
def tab(new_tab, url):
    return new_tab(url)

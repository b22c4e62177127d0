"""Heedmap's entry point: `streamlit run app.py`, or the `heedmap` command."""

import streamlit as st

from viz.pages.front_door import page_routes
from viz.pages.lifecycle import lifespan
from viz.pages.page import page, set_up_page
from viz.server.routes import ROUTES

PAGES = ("explore", "decode", "lesson", "lab", "train")


def main() -> None:
    pages = {name: page(name, is_home=name == PAGES[0]) for name in PAGES}
    set_up_page(pages)
    st.navigation(list(pages.values()), position="top").run()


app = st.App(main, routes=[*ROUTES, *page_routes(PAGES)], lifespan=lifespan)

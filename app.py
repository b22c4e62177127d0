"""Heedmap's entry point: `streamlit run app.py`, or the `heedmap` command."""

import streamlit as st

from viz.pages.front_door import page_routes
from viz.pages.lifecycle import lifespan
from viz.pages.page import run_pages
from viz.server.routes import ROUTES

PAGES = ("explore", "decode", "lesson", "lab", "train")


def main() -> None:
    run_pages(PAGES)


app = st.App(main, routes=[*ROUTES, *page_routes(PAGES)], lifespan=lifespan)

"""Heedmap's entry point: `streamlit run app.py`, or the `heedmap` command."""

import streamlit as st
from starlette.middleware import Middleware

from viz.pages.lifecycle import lifespan
from viz.pages.page import run_pages
from viz.pages.start_page import page_routes
from viz.server.access import AccessMiddleware
from viz.server.routes import ROUTES

PAGES = ("explore", "decode", "lesson", "lab", "train", "homework")


def main() -> None:
    run_pages(PAGES)


app = st.App(
    main,
    routes=[*ROUTES, *page_routes(PAGES)],
    middleware=[Middleware(AccessMiddleware)],
    lifespan=lifespan,
)

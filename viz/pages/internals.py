"""Every use of a part of Streamlit that it does not promise to keep, with internals.css.

tests/app/test_streamlit_internals.py fails when one of them changes.
"""

from pathlib import Path

import streamlit as st
from streamlit import config, net_util

STATIC = Path(st.__file__).parent / "static"
_CSS = (Path(__file__).resolve().parent / "internals.css").read_text(encoding="utf-8")
STYLE = f"<style>{_CSS}</style>"


def start_page(title: str, head: str) -> str:
    """Streamlit's index.html, with `head` and our style. Serve it in the app's own folder."""
    # Opened at /decode, Streamlit would first guess that /decode is the server's root,
    # and log two failed requests.
    root = '<script>window.__streamlit = {BACKEND_BASE_URL: new URL(".", location).href}</script>'
    text = (STATIC / "index.html").read_text(encoding="utf-8")
    text = text.replace("<head>", f"<head>{root}", 1).replace(">Streamlit<", f">{title}<")
    # In the body, our rules follow those that Streamlit adds to the head, and so win.
    text = text.replace("<body>", f"<body>{STYLE}", 1)
    return text.replace("</head>", f"{head}</head>", 1)


def is_from_config_file(option: str) -> bool:
    return config.get_where_defined(option).endswith(".toml")


def never_look_up_own_address() -> None:
    """Streamlit asks an outside service for it when a request comes from another origin."""
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)

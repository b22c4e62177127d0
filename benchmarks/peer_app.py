"""The plain Streamlit way: a widget, a rerun and st.plotly_chart. With ?bare, just torch."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st
import torch

if "bare" in st.query_params:
    st.text(f"torch {torch.__version__}")
else:
    head = st.radio("Head", range(8), horizontal=True)
    weights = np.random.default_rng(head).dirichlet(np.ones(20), 20)
    st.plotly_chart(go.Figure(go.Heatmap(z=weights), {"title": f"head {head}"}))

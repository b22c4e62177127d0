"""The clean figure: one panel of heads, laid out once, and written as SVG, PDF or Plotly."""

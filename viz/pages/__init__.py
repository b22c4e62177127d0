"""The Streamlit side: the sentence bar, the model picker and the mount for the views."""

"""The Streamlit side: start-up, navigation, the model list and the mount for the views."""

"""Altair charts and Pillow pictures of results. They use no Streamlit, so reports share them."""

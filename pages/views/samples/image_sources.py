"""The form that says where to find the images that samples refer to by path or URL."""

import streamlit as st

from slicewise.pages.widgets.text import announce, errors_shown, plain
from slicewise.workspace import Workspace


def edit_image_sources(workspace: Workspace) -> None:
    """List the workspace's image sources, with controls to add and remove them."""
    with st.expander("Image sources", icon=":material/folder_open:"):
        st.caption(
            "Images are read from the folder or zip that a dataset came with, and from the places "
            "named here. Nothing else is ever read."
        )
        for at, source in enumerate(workspace.images.all()):
            with st.container(horizontal=True, vertical_alignment="center"):
                place = "downloaded" if source.folder is None else f"in {source.folder}"
                st.markdown(plain(f"{source.prefix or 'Plain file names'}: {place}"))
                remove = workspace.images.remove
                st.button(
                    "Remove",
                    f"source-{at}",
                    on_click=remove,
                    args=(source.prefix,),
                    type="tertiary",
                )
        with st.form("image-source", border=False):
            left, right = st.columns(2)
            prefix = left.text_input(
                "Paths or URLs that begin with",
                placeholder="s3://bucket/set/",
                help="Leave it empty for plain file names.",
            ).strip()
            folder = right.text_input("Are in the folder", placeholder="/data/set").strip()
            fetch = st.checkbox("Download them from there instead, with this machine's credentials")
            pressed = st.form_submit_button("Add the source")
        with errors_shown():
            if pressed:
                if fetch:
                    workspace.images.fetch(prefix)
                else:
                    workspace.images.mirror(prefix, folder)
                announce("Added the image source.")

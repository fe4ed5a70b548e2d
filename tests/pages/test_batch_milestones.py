"""The Batches screen after a pinned commit has been shared again."""

from streamlit.testing.v1 import AppTest

from projects import share
from slicewise.pages import __path__ as folders


def opened(**query):
    app = AppTest.from_string("from slicewise.app import main; main()", default_timeout=60)
    app.query_params.update(query)
    return app.run().switch_page(f"{folders[0]}/batches.py").run()


def test_the_screen_shows_the_pinned_outputs_and_says_when_there_are_newer(workspace):
    pinned = share(workspace, 1, {"a": 40})
    workspace.history.pin(pinned.run, "v1")
    again = share(workspace, 1, {"a": 31})
    share(workspace, 2, {"a": 35})
    app = opened()
    assert app.selectbox[1].options[0].startswith("Milestone v1: ci · 1c1c1c1 · earlier run 1")
    assert app.dataframe[0].value["Status"].str.contains("better").all()
    app.selectbox[1].set_value(str(pinned.id)).run()
    assert app.dataframe[0].value["Status"].str.contains("worse").all()

    app = opened(batch=str(pinned.id))
    assert "shared again since, as run 2" in app.warning[0].value
    next(each for each in app.button if each.label == "See the latest").click().run()
    assert not app.warning and app.selectbox[0].value == str(again.id)

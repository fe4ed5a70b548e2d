"""The app's screens, run without a browser."""

from streamlit.testing.v1 import AppTest

from slicewise.pages import __path__ as folders


def opened(screen, **query):
    app = AppTest.from_string("from slicewise.app import main; main()", default_timeout=60)
    app.query_params.update(query)
    return switched(app, screen)


def switched(app, screen):
    app.switch_page(f"{folders[0]}/{screen}.py").run()
    assert not app.exception, app.exception
    assert app.title[0].value == screen.capitalize() or screen == "home"
    return app


def pressed(app, label):
    return next(each for each in app.button if each.label == label).click().run()


def said(elements):
    """The text of some elements, without Markdown's escapes."""
    return " ".join(each.value for each in elements).replace("\\", "")

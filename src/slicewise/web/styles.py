"""The rules of style that `theme.toml` cannot state.

Streamlit uses the primary colour both behind white text and as text on the page. On a dark page no
colour has a contrast of 4.5 in both roles. So the dark theme's is chosen to be read as text, and
whatever is filled behind white text takes the light theme's.

In a narrow window, Streamlit's margins take a fifth of the room, which the tables need. A choice
that is too long for its box ends in an ellipsis, and not in the middle of a letter.

While a script runs, Streamlit fades each old element on a layer of its own, and animates an athlete
or, at New Year, fireworks. Both take the processor just when it is busy. Here the old elements dim
in one step, as the word "Working" appears.
"""

import tomllib
from functools import cache
from pathlib import Path

THEME = Path(__file__).with_name("theme.toml")
_BUTTONS = (
    ':is([data-testid^="stBaseButton-primary"]:enabled, button[kind="primary"]:enabled,'
    '[data-testid="stBaseLinkButton-primary"]:not([disabled]))'
)
_TAGS = '[data-testid="stMultiSelect"] [data-tag]'
_CHOICES = '[data-testid="stSelectbox"] input'
_WRAPPED_LINKS = ".st-key-links-to-samples {row-gap: 0}"
_NARROW_MARGINS = (
    '@media (max-width: 1200px) {[data-testid="stMainBlockContainer"] {padding-inline: 1.25rem}}'
)
_STATUS = '[data-testid="stStatusWidget"]'
_RUNNING_ICON = '[data-testid="stStatusWidgetRunningIcon"]'
_FADING = ':is([data-stale="true"], [role="tablist"], [role="tab"], summary)'
_STILL_WHILE_RUNNING = (
    ".stApp details {transition-duration: 0s}"
    f".stApp {_FADING} {{transition: none}} .stApp:not(:has({_STATUS})) {_FADING} {{opacity: 1}}"
    f"{_RUNNING_ICON} {{width: auto; margin-right: 0}} {_RUNNING_ICON} > * {{display: none}}"
    f'{_RUNNING_ICON}::before {{content: "Working…"; font-size: 0.875rem; opacity: 0.7}}'
)


def fill_colour() -> str:
    """Return the colour behind the white text of buttons and tags, in both themes."""
    return str(tomllib.loads(THEME.read_text(encoding="utf-8"))["theme"]["light"]["primaryColor"])


@cache
def style_sheet() -> str:
    """Return the `<style>` element that every screen includes."""
    fill = fill_colour()
    return (
        f"<style>{_BUTTONS}, {_TAGS} {{background-color: {fill}; border-color: {fill}}}"
        f"{_BUTTONS}:is(:hover, :focus-visible, :active) "
        f"{{background-color: color-mix(in srgb, {fill} 80%, black)}}{_NARROW_MARGINS}"
        f"{_CHOICES} {{text-overflow: ellipsis}}{_STILL_WHILE_RUNNING}{_WRAPPED_LINKS}</style>"
    )

"""What the app adds to the report's HTML tables: their height, and links that keep the session."""

import streamlit as st

from slicewise.report.ranking_grids import style

_IN_THE_APP = """
.ranking-frame.standings { max-height: 34rem; container-type: inline-size; }
.ranking-frame.matrix { max-height: 78vh; }
.standings .verdict a {
  display: -webkit-box; overflow: hidden; -webkit-box-orient: vertical; -webkit-line-clamp: 4;
}
.standings .verdict a[href] { line-height: 1.15; }
.ranking-frame.matrix thead th { overflow-wrap: normal; }
@container (width < 58rem) {
  .ranking-frame.standings td.bar { width: 0; padding: 0; }
  .ranking-frame.standings .bar div { display: none; }
  .ranking-frame.standings tbody th { width: 25%; }
  .ranking-frame.standings .verdict { width: 42%; }
}
.stElementContainer:has(.ranking-setup) { display: none; }
"""
# A plain link would load the whole app again. This moves within it, as the browser's Forward does.
_FOLLOW_LINKS = """
window.followRankingLink ??= event => {
  const link = event.target.closest(".ranking-frame a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState({}, "", link.href);
  dispatchEvent(new PopStateEvent("popstate"));
};
document.addEventListener("click", window.followRankingLink);
"""


def prepare_grids() -> None:
    """Add the style and the script that the tables need. Neither holds any text of a user's."""
    st.html(
        f'<span class="ranking-setup"></span><style>{style()}{_IN_THE_APP}</style>'
        f"<script>{_FOLLOW_LINKS}</script>",
        unsafe_allow_javascript=True,
    )

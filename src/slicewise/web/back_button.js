// Streamlit adds an entry to the history for every write to the URL, and one click may cause several:
// the choice itself, a change of page, and the defaults that follow. Only the first write after the
// user acted adds an entry here. The others amend it, so that one Back undoes one choice.
(() => {
  let hasActed = false;
  for (const kind of ["pointerdown", "keydown", "input", "drop"]) {
    addEventListener(kind, () => (hasActed = true), true);
  }
  // A screen reader clicks with no pointer.
  addEventListener("click", (event) => (hasActed ||= event.detail === 0), true);
  addEventListener("popstate", () => (hasActed = false));

  const push = history.pushState.bind(history);
  history.pushState = (...entry) => {
    if (hasActed) {
      push(...entry);
    } else {
      history.replaceState(...entry);
    }
    hasActed = false;
  };
})();

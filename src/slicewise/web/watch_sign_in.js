// Reload this tab once the browser no longer has the sign-in that the tab was opened under.
// Streamlit may run this again on a redraw, so the sign-in is kept on the window.
window.slicewiseSignIn ??= (() => {
  const own = "{sign_in}";
  const check = async () => {
    if (document.hidden) return;
    // A server that cannot be reached has signed nobody out.
    const answer = await fetch("current-sign-in").catch(() => null);
    if (answer?.status === 401 || (answer?.ok && (await answer.text()) !== own)) {
      clearInterval(timer);
      location.reload();
    }
  };
  const timer = setInterval(check, 5000);
  document.addEventListener("visibilitychange", check);
  return own;
})();

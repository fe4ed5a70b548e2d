"""Signing in and out in a browser. The form is served at every URL, so deep links survive it."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from slicewise.web.policy import policy
from slicewise.web.visitors import SignIn, sign_ins

_SIGN_OUT = "sign-out"
_LONGEST_FORM = 1000
_KEPT_SECONDS = 30 * 24 * 3600
_HEADERS = {
    "WWW-Authenticate": "Bearer",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "X-Frame-Options": "DENY",
}


def ask_for_token(request: Request) -> Response:
    """Answer a request that has no valid token."""
    if "text/html" not in request.headers.get("accept", ""):
        words = "This server needs a valid token (SLICEWISE_TOKEN)."
        return PlainTextResponse(words, 401, _HEADERS)
    if request.url.path == f"/{_SIGN_OUT}":  # a form here would sign its user out again at once
        return _sign_out(request)
    return _form("")


def is_filled_form(request: Request) -> bool:
    """Return whether a request submits the sign-in form, even from a browser that is signed in."""
    is_form = request.headers.get("content-type", "").endswith("form-urlencoded")
    return request.method == "POST" and is_form and not SignIn.of(request.headers, {}).token


async def take_form(request: Request) -> Response:
    """Sign a browser in, and lead it to the page that it asked for."""
    typed = SignIn.begin(await _typed_token(request))
    if sign_ins.name_of(typed) is None:
        return _form("That token is unknown, or has been revoked.")
    response = _redirect(request.scope["raw_path"].decode("latin-1"), request.url.query)
    earlier = SignIn.of({}, request.cookies)
    if earlier.token == typed.token and not sign_ins.has_ended(earlier):
        return response  # the same person, whose other tabs go on as they are
    sign_ins.end(earlier)
    is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(
        policy().cookie, typed.cookie, _KEPT_SECONDS, secure=is_secure, httponly=True
    )
    return response


def controls(visitor: SignIn) -> str:
    """Return HTML with the link to sign out, and a script that reloads the tab once that is done.

    The guard has cut the tab off by then. Reloading puts the form in place of a dead screen.
    """
    script = Path(__file__).with_name("watch_sign_in.js").read_text(encoding="utf-8")
    return (
        f'<small style="opacity: 0.7"><a href="{_SIGN_OUT}" target="_self" style="color: inherit">'
        f"Sign out</a></small><script>{script.replace('{sign_in}', visitor.id)}</script>"
    )


async def _typed_token(request: Request) -> str:
    body = b""
    async for piece in request.stream():
        if len(body := body + piece) > _LONGEST_FORM:
            return ""
    return parse_qs(body.decode("latin-1")).get("token", [""])[0].strip()


def _form(problem: str) -> Response:
    page = Path(__file__).with_name("sign_in.html").read_text(encoding="utf-8")
    return HTMLResponse(page.replace("{problem}", problem), 401, _HEADERS)


def _redirect(path: str, query: str) -> Response:
    path = path.lstrip("/\\")  # //host would lead away
    return RedirectResponse(f"/{path}?{query}".rstrip("?"), 303)


def _sign_out(request: Request) -> Response:
    """End the sign-in for all of a browser's tabs, and show the form where this one was."""
    sign_ins.end(SignIn.of({}, request.cookies))
    response = _redirect("", "")
    with suppress(ValueError):
        page = urlsplit(request.headers.get("referer", ""))
        if page.netloc == request.url.netloc and page.path != request.url.path:
            response = _redirect(page.path, page.query)
    response.delete_cookie(policy().cookie)
    return response


def _current(request: Request) -> Response:
    """Tell a tab which sign-in its browser has now."""
    visitor = SignIn.of(request.headers, request.cookies)
    return PlainTextResponse(visitor.id, headers={"Cache-Control": "no-store"})


ROUTES = [Route(f"/{_SIGN_OUT}", _sign_out), Route("/current-sign-in", _current)]

"""Decides which requests reach the display."""

import hmac
import logging
import socket
from contextlib import suppress
from ipaddress import ip_address

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from sapri.display.settings import DisplaySettings

COOKIE = "sapri_token"
COOKIE_S = 365 * 86400
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def guard(settings: DisplaySettings) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "").lower()
        if not _is_ours(host, settings):
            raise web.HTTPForbidden(text="This is not a name of the display; see display.hosts.\n")
        if request.headers.get("Origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            raise web.HTTPForbidden(text="Requests from other sites are refused.\n")
        if settings.token:
            _check_token(request, settings.token)
        return await handler(request)

    return check


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def is_fit_to_log(record: logging.LogRecord) -> bool:
    """The error for a malformed request quotes it, token and all."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


def _is_ours(host: str, settings: DisplaySettings) -> bool:
    """A stranger's name that resolves to this host would make its pages the display's equals."""
    names, is_open = {"localhost", *map(str.lower, settings.hosts)}, not settings.address.is_loopback
    if is_open:
        own = socket.gethostname().lower()
        names |= {own, f"{own}.local"}
    with suppress(ValueError):
        name = URL.build(scheme="http", authority=host).host or ""
        return name in names or ip_address(name).is_loopback or is_open
    return False


def _check_token(request: web.Request, token: str) -> None:
    def matches(given: str) -> bool:
        return given.isascii() and hmac.compare_digest(given, token)

    cookie = f"{COOKIE}_{request.url.port}"  # a browser shares cookies between the ports of a host
    if matches(request.query.get("token", "")) and request.path == "/":
        onward = web.HTTPSeeOther("/")  # so that the token leaves the address bar
        onward.set_cookie(cookie, token, max_age=COOKIE_S, httponly=True, samesite="Lax")
        raise onward
    bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if not (matches(request.cookies.get(cookie, "")) or matches(bearer)):
        text = "Open this address with ?token= and then the value of display.token.\n"
        raise web.HTTPUnauthorized(text=text, headers={"WWW-Authenticate": "Bearer"})

"""Who may ask: the holder of the token, or else this machine; and never another site's page."""

import re
from collections.abc import Collection
from hmac import compare_digest

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from dacl.cli.serving import is_loopback
from dacl.serve.limits import Refusal

HOST = re.compile(r"\[(?P<address>[^]]+)\](:\d*)?|(?P<name>[^:]*)(:\d*)?")


class Guard:
    """Middleware that refuses a request before any of its body is read.

    `public` has the paths of the page's own files. They hold no data, and a browser must be able
    to load them in order to ask for the token.
    """

    def __init__(
        self, app: ASGIApp, token: str | None, hosts: Collection[str], public: Collection[str]
    ) -> None:
        self.app, self.public = app, public
        self.token = None if token is None else token.encode()
        self.hosts = {name_in(host) for host in hosts} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                self.check(scope)
            except Refusal as refusal:
                headers = {"www-authenticate": "Bearer"} if refusal.status == 401 else None
                response = JSONResponse({"detail": str(refusal)}, refusal.status, headers)
                return await response(scope, receive, send)
        await self.app(scope, receive, send)

    def check(self, scope: Scope) -> None:
        headers = dict(scope["headers"])
        if self.token is None:
            self.check_host(name_in(headers.get(b"host", b"").decode("latin-1")), scope)
        if path_of(scope) in self.public:
            return
        if is_from_another_site(headers):
            raise Refusal(403, "a page on another site may not use this server")
        if self.token is not None:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if not (scheme.lower() == b"bearer" and compare_digest(given.strip(), self.token)):
                raise Refusal(401, "send the token, in the header Authorization: Bearer TOKEN")

    def check_host(self, host: str, scope: Scope) -> None:
        """Another site can point its name at this machine, but the Host header then shows it."""
        if host in self.hosts:
            return
        # An app that is called without a network, as in tests, has a name here and no address.
        reached = (scope.get("server") or ["localhost"])[0]
        if is_loopback(reached) is False:
            raise Refusal(403, "on an address other than loopback, this server needs a token")
        if not (is_loopback(host) or host == reached):
            raise Refusal(403, "without a token, this server answers only to the name localhost")


def path_of(scope: Scope) -> str:
    """A request's path, without the prefix under which the app is mounted."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def is_from_another_site(headers: dict[bytes, bytes]) -> bool:
    """Go by what the browser says. Where it does not, as over plain HTTP, go by the origin."""
    if b"sec-fetch-site" in headers:
        return headers[b"sec-fetch-site"] not in (b"same-origin", b"none")
    return b"origin" in headers and headers[b"origin"].partition(b"://")[2] != headers.get(b"host")


def name_in(host: str) -> str:
    """A host without its port or brackets, or an empty text if it is malformed."""
    found = HOST.fullmatch(host.lower())
    return found["address"] or found["name"] if found else ""

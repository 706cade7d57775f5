"""The app: the routes and the page, behind the guard."""

from collections.abc import Collection
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response

import dacl
from dacl.cli.serving import check_served, check_token
from dacl.serve import bodies
from dacl.serve.form import form_of
from dacl.serve.guard import Guard
from dacl.serve.routes import ROUTES, Endpoint, Route, Service, Shortcut
from dacl.serve.values import Translator

PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/answers.js": ("answers.js", "text/javascript"),
    "/elements.js": ("elements.js", "text/javascript"),
    "/fields.js": ("fields.js", "text/javascript"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
}
PAGE_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'; "
        "require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


def app(
    library: dacl.CaseLibrary,
    *,
    write: bool = False,
    token: str | None = None,
    hosts: Collection[str] = (),
) -> FastAPI:
    """Make an ASGI app that serves a library, to run or to mount in your own.

    Args:
        library: A `CaseLibrary`, `MCL` or `DACL`. It stays yours to use and to close.
        write: Whether requests may change it.
        token: A secret of 16 characters or more, which each request must then send as
            `Authorization: Bearer TOKEN`. Without one, only this machine is answered.
        hosts: The names, such as "shop.example", under which anyone is answered without a token.
            They are for an app of yours that checks its users itself.
    """
    check_served(library)
    if token is not None:
        check_token(token)
    if isinstance(hosts, str):
        raise TypeError(f"hosts must be a list of names, such as [{hosts!r}]")

    def form(typed: Translator, _: Any) -> Any:
        return library.while_unchanged(form_of, library) | {"write": write}

    # FastAPI's own pages of documentation load their scripts from another site.
    api = FastAPI(title="dacl", version=dacl.__version__, docs_url=None, redoc_url=None)
    service = Service(library, write)
    for route in ROUTES:
        service.add(api, route)
    service.add(api, Route(form, bodies.Body, dict[str, Any], "batch", "GET"), listed=False)
    for path, (name, media_type) in PAGE.items():
        api.add_route(path, file_endpoint(name, media_type), include_in_schema=False)
    # The middleware that is added last comes first.
    api.add_middleware(Shortcut, endpoints=service.endpoints)
    api.add_middleware(Guard, token=token, hosts=hosts, public=PAGE)
    return api


def file_endpoint(name: str, media_type: str) -> Endpoint:
    content = (files("dacl.serve") / "page" / name).read_bytes()

    async def respond(_: Request) -> Response:
        return Response(content, headers=PAGE_HEADERS, media_type=media_type)

    return respond

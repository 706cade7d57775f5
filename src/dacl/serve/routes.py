"""The routes: from a request to a verb, and from its answer or its error to a response."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from fastapi import FastAPI, Request, Response
from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

import dacl
from dacl.checks import suggestion
from dacl.serve import bodies, verbs
from dacl.serve.guard import path_of
from dacl.serve.lanes import Lane, Lanes
from dacl.serve.limits import MOST_BYTES, Refusal
from dacl.serve.values import Translator
from dacl.storage import FileInUse

Endpoint: TypeAlias = Callable[[Request], Awaitable[Response]]

SMALL_BYTES = 16_000
SMALL_K = 50
MOST_MESSAGE = 2_000  # A message may quote the value that it refuses.
HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


@dataclass(frozen=True)
class Route:
    """A verb with the types of its request and its answer. A GET has its request in the URL."""

    verb: Callable[[Translator, Any], Any]
    takes: Any
    gives: Any
    lane: Lane
    method: str = "POST"


ROUTES = (
    Route(verbs.retrieve, bodies.Retrieve, bodies.Matches, "query"),
    Route(verbs.reuse, bodies.Reuse, bodies.Prediction, "query"),
    Route(verbs.similar, bodies.Similar, bodies.Matches, "query"),
    Route(verbs.next_question, bodies.NextQuestion, bodies.Question, "query"),
    Route(verbs.retrieve_many, bodies.RetrieveMany, bodies.Neighbours, "batch"),
    Route(verbs.predict_many, bodies.PredictMany, bodies.Predictions, "batch"),
    Route(verbs.case, bodies.Lookup, bodies.Stored, "query", "GET"),
    Route(verbs.cases, bodies.Listing, bodies.Cases, "batch", "GET"),
    Route(verbs.describe, bodies.Body, dict[str, Any], "batch", "GET"),
    Route(verbs.model, bodies.Model, bodies.Toml, "query"),
    Route(verbs.retain, bodies.Retain, bodies.Kept, "change"),
    Route(verbs.retain_many, bodies.Rows, bodies.Changed, "change"),
    Route(verbs.upsert, bodies.Rows, bodies.Changed, "change"),
    Route(verbs.revise, bodies.Revise, bodies.Kept, "change"),
    Route(verbs.forget, bodies.Forget, bodies.Changed, "change"),
    Route(verbs.set_weights, bodies.SetWeights, bodies.SetWeights, "change"),
)


class Shortcut:
    """Middleware that hands a request straight to its endpoint.

    FastAPI's way to a route takes longer than a query, and these endpoints need nothing from it:
    they read their own bodies, within a limit. It still describes them, and answers all else.
    """

    def __init__(self, app: ASGIApp, endpoints: dict[tuple[str, str], Endpoint]) -> None:
        self.app, self.endpoints = app, endpoints

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        endpoint = scope["type"] == "http" and self.endpoints.get((scope["method"], path_of(scope)))
        respond = await endpoint(Request(scope, receive)) if endpoint else self.app
        await respond(scope, receive, send)


class Service:
    """One library, and what its routes share."""

    def __init__(self, library: dacl.CaseLibrary, write: bool) -> None:
        self.library, self.write = library, write
        self.typed, self.lanes = Translator(library), Lanes()
        self.endpoints: dict[tuple[str, str], Endpoint] = {}

    def add(self, api: FastAPI, route: Route, listed: bool = True) -> None:
        adapter, path = TypeAdapter(route.takes), f"/{route.verb.__name__}"
        endpoint = self.endpoints[route.method, path] = self.endpoint(route, adapter)
        api.add_api_route(
            path,
            endpoint,
            methods=[route.method],
            name=route.verb.__name__,
            operation_id=route.verb.__name__,
            description=route.verb.__doc__,
            response_model=route.gives,
            responses={"4XX": {"model": bodies.Problem, "description": "A refusal"}},
            openapi_extra=request_description(route, adapter.json_schema()),
            include_in_schema=listed and (self.write or route.lane != "change"),
        )

    def endpoint(self, route: Route, adapter: TypeAdapter[Any]) -> Endpoint:
        async def respond(request: Request) -> Response:
            try:
                return response_of(await self.answer(route, adapter, request))
            except ValidationError as error:
                return refused(422, problem_in(error, route))
            except Refusal as refusal:
                return refused(refusal.status, str(refusal))
            except KeyError as error:
                return refused(404, str(error.args[0]))
            except (ValueError, TypeError, OverflowError) as error:
                return refused(422, str(error))
            except FileInUse:
                return refused(
                    409, "another process is writing the library's file, so this one cannot"
                )
            except OSError as error:
                # The whole of the error would show the caller where the file is.
                return refused(503, error.strerror or "the library's file cannot be used")

        return respond

    async def answer(self, route: Route, adapter: TypeAdapter[Any], request: Request) -> bytes:
        if route.lane == "change" and not self.write:
            raise Refusal(403, "this server is read-only: start it with --write, or write=True")
        size = 0
        if route.method == "GET":
            body = adapter.validate_python(dict(request.query_params))
        else:
            size = len(sent := await read(request))
            body = adapter.validate_json(sent)
        # The client may have had a change acknowledged by another worker.
        if self.write and self.library.is_stale:
            await self.lanes.run("query", self.catch_up)
        work = partial(self.work, route, body)
        if route.lane != "query":
            return await self.lanes.run(route.lane, work)
        # A radius without k may find as many cases as a large k does.
        k = body.get("k") or (0 if body.get("radius") is None else SMALL_K + 1)
        if size > SMALL_BYTES or k > SMALL_K:
            return await self.lanes.run("batch", work)
        return await self.lanes.run_small(route.verb, work)

    def catch_up(self) -> None:
        """If the file cannot be followed, queries keep the old state, and the library warns."""
        with suppress(OSError, ValueError, TypeError):
            self.library.catch_up()

    def work(self, route: Route, body: Any) -> bytes:
        if self.typed.columns is not self.library.schema:
            self.typed = Translator(self.library)
        self.typed.begin()
        return encoded(route.verb(self.typed, body))


async def read(request: Request) -> bytes:
    """The body, which must be JSON: a browser sends that to another site only with its consent."""
    headers = dict(request.scope["headers"])
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise Refusal(415, "send JSON, with the header Content-Type: application/json")
    size, chunks = 0, []
    if int(headers.get(b"content-length", 0)) <= MOST_BYTES:
        try:
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > MOST_BYTES:
                    break
            else:
                return b"".join(chunks)
        except ClientDisconnect:
            raise Refusal(400, "the body was cut short") from None
    raise Refusal(413, f"a body may have at most {MOST_BYTES:,} bytes")


def encoded(answer: Any) -> bytes:
    try:
        return to_json(answer)
    except PydanticSerializationError:
        return json.dumps(answer).encode()  # This escapes a lone surrogate, which UTF-8 lacks.


def response_of(content: bytes, status: int = 200) -> Response:
    response = Response(content, status, media_type="application/json")
    response.raw_headers += HEADERS
    return response


def refused(status: int, message: str) -> Response:
    return response_of(encoded({"detail": message[:MOST_MESSAGE]}), status)


def problem_in(error: ValidationError, route: Route) -> str:
    """The first thing that is wrong with a request, in one line."""
    first = error.errors(include_url=False, include_input=False)[0]
    place = ".".join(map(str, first["loc"]))[:MOST_MESSAGE]
    if first["type"] == "extra_forbidden":
        return f"unknown keyword {place!r}; {suggestion(place, list(route.takes.__annotations__))}"
    return f"{place or 'the body'}: {first['msg']}"


def request_description(route: Route, schema: dict[str, Any]) -> dict[str, Any]:
    if route.method == "POST":
        content = {"application/json": {"schema": schema}}
        return {"requestBody": {"required": True, "content": content}}
    required = schema.get("required", ())
    parameters = [
        {"name": name, "in": "query", "required": name in required, "schema": each}
        for name, each in schema["properties"].items()
    ]
    return {"parameters": parameters}

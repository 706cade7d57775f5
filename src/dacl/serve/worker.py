"""One process of `dacl serve`."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from dacl.cli.serving import FILE, TOKEN, WRITE, served
from dacl.serve.application import app


def create() -> FastAPI:
    """Make the app from the environment, which is all that uvicorn passes to its workers."""
    write = bool(os.environ[WRITE])
    library = served(os.environ[FILE], write)

    @asynccontextmanager
    async def closing(_: FastAPI) -> AsyncIterator[None]:
        # uvicorn ends by the signal that stopped it, so nothing would close the file at exit.
        with library:
            yield

    api = app(library, write=write, token=os.environ.get(TOKEN))
    api.router.lifespan_context = closing
    return api

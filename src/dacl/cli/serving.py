"""`dacl serve`. It checks what it can and starts uvicorn, whose workers are `dacl.serve.worker`."""

import os
import re
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dacl
from dacl.cli.sources import check_library
from dacl.extras import require

# These are variables of the environment, which other users cannot see as they can arguments.
TOKEN, FILE, WRITE = "DACL_TOKEN", "DACL_SERVED_FILE", "DACL_SERVED_WRITE"
PATIENCE = 120  # uvicorn replaces a worker that is silent for this many seconds, as while it loads.
GRACE = 10  # Requests have this many seconds to end at a stop, which a stalled client would block.


def serve(
    library: Annotated[Path, Argument(help="The saved library.")],
    port: Annotated[int, Option(min=0, max=65535, help="The port, or 0 for any free one.")] = 8000,
    host: Annotated[
        str, Option(help=f"The address. Any but loopback needs a token in ${TOKEN}.")
    ] = "127.0.0.1",
    workers: Annotated[int, Option(min=1, max=256, help="How many processes answer.")] = 1,
    write: Annotated[bool, Option("--write", help="Let requests change the library.")] = False,
) -> None:
    """Answer over HTTP, with a page to try the library in a browser."""
    for module in ("fastapi", "tomli_w"):
        require(module, "serve")
    uvicorn = require("uvicorn", "serve")
    if TOKEN in os.environ:
        check_token(os.environ[TOKEN])
    elif not is_loopback(host):
        raise ValueError(
            f"other machines could reach {host!r}, so it needs a token: "
            f"export {TOKEN}=$(openssl rand -hex 16)"
        )
    check_library(library)
    if workers > 1:
        check_shared(library, write)
    os.environ.update({FILE: str(library), WRITE: "yes" if write else ""})
    uvicorn.run(
        "dacl.serve.worker:create",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        access_log=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=GRACE,
        timeout_worker_healthcheck=PATIENCE,
    )


def served(path: str | Path, write: bool) -> dacl.CaseLibrary:
    """Open a file as each worker does."""
    try:
        library = dacl.open(path, shared=True, read_only=not write)
        return check_served(library)
    except TypeError as error:
        # uvicorn would take a TypeError for a fault of the function that makes the app.
        raise ValueError(f"{path}: {error}") from None


def check_shared(path: Path, write: bool) -> None:
    """Fail once and here, and not in each worker."""
    with served(path, write) as library:
        if write and isinstance(library, dacl.DACL):
            raise ValueError("only one process can change a DACL: --write needs --workers 1")


def check_served(library: Any) -> dacl.CaseLibrary:
    if not isinstance(library, dacl.CaseLibrary):
        raise TypeError(
            f"a {type(library).__name__} cannot be served; a CaseLibrary, an MCL or a DACL can"
        )
    return library


def check_token(token: str) -> None:
    if not re.fullmatch(r"[!-~]{16,}", token):
        raise ValueError("a token must be 16 or more ASCII characters, with no spaces")


@lru_cache(64)
def is_loopback(name: str) -> bool | None:
    """Whether an address is this machine's own, or None for a name that could be any."""
    try:
        address = ip_address(name)
    except ValueError:
        return True if name == "localhost" else None
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback

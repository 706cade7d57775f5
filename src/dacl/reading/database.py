"""A private DuckDB database, which sees one copy of one file."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dacl.extras import require


def literal(text: str) -> str:
    """Text as SQL. Bound parameters would make DuckDB import pandas, if it is installed."""
    return "'" + text.replace("'", "''") + "'"


@contextmanager
def database(data: bytes) -> Iterator[tuple[Any, str]]:
    """A connection, and the SQL name of a file that holds `data`.

    DuckDB reads names as patterns and URLs, so it never sees the caller's.
    """
    duckdb = require("duckdb", "cli")
    with TemporaryDirectory(prefix="dacl-") as folder:
        copy = Path(folder, "table")
        copy.write_bytes(data)
        del data
        config = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": folder,
        }
        try:
            with duckdb.connect(config=config) as connection:
                connection.execute("SET enable_progress_bar = false")
                yield connection, literal(glob.escape(str(copy)))
        except duckdb.Error as error:
            reason = str(error).splitlines()[0].replace(str(copy), "")
            raise ValueError(f"the file is damaged or not a table: {reason}") from error


def fetch(connection: Any, expression: str) -> Any:
    """One expression over the table `cells`, as an array that is masked where it is null."""
    return connection.execute(f"SELECT {expression} AS value FROM cells").fetchnumpy()["value"]

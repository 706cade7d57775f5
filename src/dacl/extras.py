"""Optional dependencies, imported on first use."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra of dacl provides it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, from dacl's {extra!r} extra: "
            f'run pip install "dacl[{extra}]", or pip install ".[{extra}]" in a clone',
            name=error.name,
        ) from error

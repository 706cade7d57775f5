"""Why a file cannot be used."""

from typing import Literal, TypeAlias

Cause: TypeAlias = Literal["foreign", "truncated", "damaged", "newer"]
VERDICTS = {
    "foreign": "is not a dacl file",
    "truncated": "is truncated",
    "damaged": "is damaged or was altered",
    "newer": "was written by a newer release of dacl",
}


class BadFile(ValueError):
    """A file that cannot be loaded.

    Args:
        path: The file.
        cause: "foreign" if it is not a dacl file, "truncated", "damaged", or "newer" if a later
            release wrote it.
        detail: What was found to be wrong, in words.
    """

    def __init__(self, path: str, cause: Cause, detail: str) -> None:
        super().__init__(path, cause, detail)
        self.path, self.cause, self.detail = path, cause, detail

    def __str__(self) -> str:
        return f"{self.path!r} {VERDICTS[self.cause]}: {self.detail}"


class FileInUse(OSError):
    """Another library, in this process or another, has the file open for writing."""


class NotSupplied(TypeError):
    """The file needs something of the user's own, which must be passed again."""


def explained(error: OSError, path: str, consequence: str) -> OSError:
    """The system's error, with what it means for the library at a path."""
    return OSError(error.errno, f"{error.strerror or error}; {consequence}", path)

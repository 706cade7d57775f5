"""Files: snapshots, and libraries that write each change through."""

from dacl.storage.errors import BadFile, FileInUse
from dacl.storage.files import save

__all__ = ["BadFile", "FileInUse", "save"]

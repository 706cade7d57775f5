"""Files: snapshots, and libraries that write each change through."""

from dacl.storage.errors import BadFile, FileInUse
from dacl.storage.files import load, open, save

__all__ = ["BadFile", "FileInUse", "load", "open", "save"]

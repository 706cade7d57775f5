"""`dacl.load` and `dacl.open`: from a file to a library of the class that it names."""

import os
from collections.abc import Callable, Iterable
from enum import Enum
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, TypeVar, Unpack, overload

from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.kdtree import KDTree
from dacl.libraries.stored import Stored
from dacl.storage import files, snapshots
from dacl.storage.errors import NotSupplied
from dacl.storage.files import AnyPath, located
from dacl.storage.settings import SettingsDecoder
from dacl.tables.inference import Declared

if TYPE_CHECKING:
    from dacl.policies import Drift, Forgetting, Retention, Routing, Upkeep
    from dacl.preferences.library import PreferenceLibrary
    from dacl.stream import Event

AnyLibrary: TypeAlias = "KDTree | CaseLibrary | PreferenceLibrary"
Kind = TypeVar("Kind", bound=Stored)
# Each class is imported only when a file needs it.
MODULES = {
    "KDTree": "dacl.libraries.kdtree",
    "CaseLibrary": "dacl.libraries.case_library",
    "MCL": "dacl.libraries.mcl",
    "DACL": "dacl.libraries.dacl",
    "PreferenceLibrary": "dacl.preferences.library",
}


class OwnCode(TypedDict, total=False):
    """A file holds no code, so your own is passed again by the keyword that first took it.

    Args:
        attributes, problem_attributes: Your similarity functions and measures, by column.
        routing, retention, forgetting, upkeep, drift: Your own policies of a `DACL`.
        on_event: The function that a `DACL` calls with each `Event`.
    """

    attributes: Declared | None
    problem_attributes: Declared | None
    routing: "Routing | None"
    retention: "Retention | None"
    forgetting: "Forgetting | None"
    upkeep: "Upkeep | None"
    drift: "Drift | None"
    on_event: "Callable[[Event], object] | None"


def class_for(wanted: type[Stored] | None, name: str) -> type[Stored]:
    """The class to build for a file of the named class, when the user expects `wanted`."""
    kind: type[Stored] = getattr(import_module(MODULES[name]), name)
    if wanted is None or (isinstance(wanted, type) and issubclass(kind, wanted)):
        return kind
    if isinstance(wanted, type) and issubclass(wanted, kind):
        return wanted
    raise NotSupplied(f"the file holds a {name}, which {wanted!r} does not extend")


@overload
def load(
    path: AnyPath, *, enums: Iterable[type[Enum]] = (), cls: type[Kind], **own: Unpack[OwnCode]
) -> Kind: ...
@overload
def load(
    path: AnyPath, *, enums: Iterable[type[Enum]] = (), cls: None = None, **own: Unpack[OwnCode]
) -> AnyLibrary: ...
def load(
    path: AnyPath,
    *,
    enums: Iterable[type[Enum]] = (),
    cls: type[Stored] | None = None,
    **own: Unpack[OwnCode],
) -> Stored:
    """Read the library in a file into memory. Changes to it do not reach the file.

    Fields that a subclass adds go into pickles and copies, but not into files. To load a `DACL`
    without the callback that it had, pass `on_event=None`.

    Args:
        path: A file from `save` or `dacl.open`.
        enums: Your enums, if cases or levels hold their members.
        cls: The class that you expect, which also tells a type checker; or your subclass to build.
        **own: Your own code again, which a file does not hold: functions in `attributes` or
            `problem_attributes`, and policies or `on_event` by their keywords.

    Example:
        >>> dacl.CaseLibrary({"x": [1, 2]}).save("cases.dacl")
        >>> dacl.load("cases.dacl", cls=dacl.CaseLibrary)
        CaseLibrary(2 cases, 1 attributes)
    """
    path = located(path)
    supplied = SettingsDecoder(enums, own)
    return snapshots.rebuild(path, files.read(path), supplied, partial(class_for, cls))


@overload
def open(
    path: AnyPath,
    *,
    create: Callable[[], Stored] | None = None,
    sync: bool = False,
    shared: bool = False,
    read_only: bool = False,
    enums: Iterable[type[Enum]] = (),
    cls: type[Kind],
    **own: Unpack[OwnCode],
) -> Kind: ...
@overload
def open(
    path: AnyPath,
    *,
    create: Callable[[], Kind],
    sync: bool = False,
    shared: bool = False,
    read_only: bool = False,
    enums: Iterable[type[Enum]] = (),
    cls: None = None,
    **own: Unpack[OwnCode],
) -> Kind: ...
@overload
def open(
    path: AnyPath,
    *,
    create: None = None,
    sync: bool = False,
    shared: bool = False,
    read_only: bool = False,
    enums: Iterable[type[Enum]] = (),
    cls: None = None,
    **own: Unpack[OwnCode],
) -> AnyLibrary: ...
def open(
    path: AnyPath,
    *,
    create: Callable[[], Stored] | None = None,
    sync: bool = False,
    shared: bool = False,
    read_only: bool = False,
    enums: Iterable[type[Enum]] = (),
    cls: type[Stored] | None = None,
    **own: Unpack[OwnCode],
) -> Any:
    """Open the library in a file, which then has each change before the call that makes it returns.

    End with `close`, or use `with`. A file of an older format is converted.

    The library also closes at a normal exit. The file keeps its links, owner and permissions. A
    symbolic link is resolved once, so to give followers a new library, replace the file and not the
    link.

    Each process that shares a file loads it again after a change of columns, or when another file
    is moved to the path, and its queries go on meanwhile. It takes in the changes of others only
    after a long read of its own, such as `tune`, and under gevent only when its greenlets yield.
    While one process compacts the file, other writers wait about as long as a `save` takes.

    Intervals, `impute` and outlier scores are fitted in each process, so they may differ a little
    between processes. A process that only follows a `DACL` gets no events. A change that brings a
    new function of your own needs an `open` that is not shared.

    If a shared file is deleted or damaged, queries keep the old state with a `RuntimeWarning`, and
    changes raise. After a full disk or Ctrl-C, a change to it stands only if it reached the file
    whole.

    Args:
        path: The file.
        create: Makes the library if the file does not exist.
        sync: Whether changes must survive a loss of power, and not only a kill. On macOS this uses
            `F_FULLFSYNC`.
        shared: Whether other processes may open the file in this way too. Each sees the changes
            of the others within some milliseconds, or at once after `catch_up`.
        read_only: With `shared`, follow the file and refuse changes. That needs no right to write.
        enums, cls, **own: As for `load`.

    Example:
        >>> with dacl.open("visits.dacl", create=dacl.CaseLibrary) as visits:
        ...     visits.retain({"page": "home"})
        0
    """
    path = located(path)
    supplied = SettingsDecoder(enums, own)
    if read_only and (not shared or create is not None):
        raise ValueError(
            "read_only follows a file that exists, so it needs shared=True and no create"
        )
    if create is not None and not os.path.exists(path):
        files.create(path, create, shared)
    build = partial(snapshots.rebuild, path, class_for=partial(class_for, cls))
    if shared:
        return files.share_library(path, build, supplied, sync, read_only)
    return files.open_library(path, partial(build, own=supplied), sync)

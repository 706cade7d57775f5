"""Changes to a catalogue: the ids of its items, adding and removing them, and saving that."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from typing import Any, Self

import numpy as np

from dacl._core.encoding.cells import Form, is_missing
from dacl._core.encoding.whole_column import Cells
from dacl._core.learning.preference_likelihood import passing
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.stored import State
from dacl.options import Where
from dacl.preferences.catalogue import Catalogue
from dacl.preferences.space import Solution
from dacl.tables.columns import as_cases
from dacl.tables.inference import Declared, as_names


def trimmed(cells: Cells) -> Cells:
    """The same values, without the categories that only the rest of their column has."""
    values, forms = cells.values.copy(), cells.forms
    refers = (forms >= Form.CATEGORY) & (forms <= Form.TAG_ARRAY) & (forms != Form.ORIGINAL)
    used, values[refers] = np.unique(values[refers].astype(int), return_inverse=True)
    return Cells(values, forms, [cells.categories[code] for code in used], cells.originals)


def amend(items: CaseLibrary, amendments: Iterable[State]) -> list[int]:
    """Add the items that some saved changes bring, and list the rows of those that they remove."""
    withdrawn = []
    for amendment in amendments:
        # A change whose writing was interrupted is written again, perhaps with later ones.
        known = items.next_id - amendment["first"]
        if known < 0:
            raise ValueError("a change to the catalogue is missing")
        items.retain_many({name: cells[known:] for name, cells in amendment["items"].items()})
        withdrawn += amendment["withdrawn"]
    return withdrawn


class Stock:
    """An item's id is its value in the column `key`, or else its row. Callers hold the lock."""

    def __init__(self, catalogue: Catalogue, key: Hashable | None) -> None:
        self.catalogue, self.items, self.key = catalogue, catalogue.library, key
        # This is the last row with each id, among the first `seen`.
        self.latest: dict[Any, int] = {}
        self.seen = 0

    @classmethod
    def from_table(
        cls,
        table: Any,
        attributes: Declared | None,
        ignore: Iterable[Hashable] | None,
        key: Hashable | None,
    ) -> Self:
        if key is not None:
            ignore = [*as_names(ignore), key]
        stock = cls(Catalogue(CaseLibrary(table, attributes=attributes, ignore=ignore)), key)
        stock.check_ids(stock.items)
        return stock

    def ids(self, rows: Iterable[int]) -> list[Any]:
        if self.key is None:
            return list(rows)
        return list(self.items.to_columns(np.fromiter(rows, np.int64), [self.key])[self.key])

    def row(self, item_id: Any) -> int | None:
        """Where the item with an id is, unless there is none or it has been removed."""
        if self.key is None:
            row = int(item_id) if item_id in self.items else None
        else:
            new = range(self.seen, self.items.next_id)
            self.latest.update(zip(self.ids(new), new, strict=True))
            self.seen = new.stop
            row = self.latest.get(item_id) if isinstance(item_id, Hashable) else None
        return None if row in self.catalogue.withdrawn else row

    def check_ids(self, items: CaseLibrary) -> None:
        """Those of new items, or of the catalogue's first, must each be there and be unique."""
        if self.key is None:
            return
        seen = set()
        for row, item_id in enumerate(items.to_columns(None, [self.key])[self.key]):
            if is_missing(item_id) or not isinstance(item_id, Hashable):
                raise ValueError(f"row {row}: {self.key!r} must hold an id, not {item_id!r}")
            if item_id in seen or (items is not self.items and self.row(item_id) is not None):
                raise ValueError(f"row {row}: another item has the id {item_id!r}")
            seen.add(item_id)

    def checked(self, table: Any) -> CaseLibrary:
        """New items in a library of their own, if the catalogue can take them."""
        new = self.items.empty_copy()
        new.retain_many(table)
        if added := new.attributes.keys() - self.items.attributes.keys():
            raise ValueError(
                f"the catalogue has no measure for {added.pop()!r}, since it began with no value "
                "there; name that column in attributes= or ignore= when the library is made"
            )
        self.check_ids(new)
        return new

    def add(self, new: CaseLibrary) -> list[Any]:
        return self.ids(self.items.retain_many(new.to_columns()).tolist())

    def rows(self, ids: Any) -> list[int]:
        """Of one item or several, each given by its id or by a few of its values."""
        is_one = isinstance(ids, Mapping | str | bytes) or not isinstance(ids, Iterable)
        if isinstance(ids, tuple) and self.row(ids) is not None:
            is_one = True
        rows = []
        for each in [ids] if is_one else ids:
            row = self.catalogue.point(each) if isinstance(each, Mapping) else self.row(each)
            if row is None or row in self.catalogue.withdrawn:
                raise KeyError(f"the catalogue has no item {each!r}")
            rows.append(row)
        return rows

    def remove(self, rows: Iterable[int]) -> None:
        self.catalogue.withdrawn.update(dict.fromkeys(rows))

    def listing(self, where: Where | None) -> dict[Any, Solution]:
        rows = passing(self.items._engine, where)
        rows = rows[~np.isin(rows, list(self.catalogue.withdrawn))]
        cases = as_cases(len(rows), self.items.to_columns(rows))
        return dict(zip(self.ids(rows.tolist()), cases, strict=True))

    def state(self) -> State:
        withdrawn = list(self.catalogue.withdrawn)
        return {"catalogue": self.items._state(), "id": self.key, "withdrawn": withdrawn}

    def amendment(self, since: tuple[int, int]) -> State:
        """What has changed since a revision. Its size is that of the change alone."""
        (first, gone), withdrawn = since, self.catalogue.withdrawn
        rows = np.arange(first, self.items.next_id)
        removed = list(islice(reversed(withdrawn), len(withdrawn) - gone))
        items = {name: trimmed(cells) for name, cells in self.items.to_columns(rows).items()}
        return {"first": first, "items": items, "withdrawn": removed}

    @classmethod
    def from_state(cls, state: State, amendments: Iterable[State]) -> Self:
        # Format 1 has neither ids nor removed items.
        items = CaseLibrary._from_state(state["catalogue"])
        withdrawn = [*state.get("withdrawn", ()), *amend(items, amendments)]
        return cls(Catalogue(items, withdrawn), state.get("id"))

"""Running an editor on a library, and the record of what it removed."""

from functools import cached_property
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.whole_column import Cells
from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.predictor import Predictor
from dacl.attributes.numbers import amount
from dacl.checks import choice
from dacl.maintenance import editors
from dacl.maintenance.cases import Cases
from dacl.options import Editor, Search
from dacl.results.display import Tabular, unused_name
from dacl.tables.columns import as_cases

CONDENSERS = {"footprint": editors.footprint, "cnn": editors.cnn}
CLEANERS = {"renn": editors.renn, "bbnr": editors.bbnr}
METHODS: tuple[str, ...] = get_args(Editor)
MARGIN = 0.1


class Pruned(Tabular):
    """The cases that `prune` removed, or that its preview would. It prints as a table.

    Attributes:
        ids: Their ids, in order of arrival.
        remaining: How many cases are left without them.
        spared: The classes that were left whole, since they would have lost every case.
    """

    def __init__(
        self, ids: NDArray[Any], cells: dict[Any, Cells], remaining: int, spared: list[Any]
    ) -> None:
        self.ids, self._cells, self.remaining, self.spared = ids, cells, remaining, spared

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def cases(self) -> list[dict[Any, Any]]:
        """Each removed case as a dict. `retain_many` takes them back as new arrivals."""
        return list(as_cases(len(self), self._cells))

    def to_columns(self) -> dict[Any, list[Any]]:
        """Give the ids and the values of the removed cases as a dict of lists."""
        columns = {name: cells.tolist() for name, cells in self._cells.items()}
        return {unused_name("id", columns): self.ids.tolist()} | columns


def choose_cases(
    engine: CaseBase,
    predictor: Predictor,
    method: Editor,
    k: int,
    tolerance: float | None,
    margin: float | None,
    keep_classes: bool,
    search: Search,
) -> tuple[NDArray[np.int64], Pruned]:
    """The arrival ids of the cases that an editor would remove, and its report."""
    choice("method", method, METHODS)
    if method in CLEANERS and margin is not None:
        raise ValueError(f"margin applies to {' and '.join(CONDENSERS)}, not to {method}")
    margin = MARGIN if margin is None else amount("margin", margin, zero=True)
    cases = Cases(engine, predictor, tolerance, search)
    k = cases.neighbours("k", k)
    kept = (
        CLEANERS[method](cases, k) if method in CLEANERS else CONDENSERS[method](cases, k, margin)
    )
    spared = spare_classes(cases, kept) if keep_classes else cases.ids[:0]
    names = engine.cells(spared, [cases.target])[cases.target].tolist() if cases.voting else []
    removed = cases.ids[~kept]
    return removed, Pruned(engine.user_ids(removed), engine.cells(removed), int(kept.sum()), names)


def spare_classes(cases: Cases, kept: editors.Mask) -> NDArray[np.int64]:
    """Keep whole each class that would lose every case, and return an id from each.

    Numeric solutions count as one class.
    """
    classes = cases.solutions[cases.judged] if cases.voting else np.zeros(len(cases.judged))
    lost = ~np.isin(classes, classes[kept[cases.judged]])
    kept[cases.judged[lost]] = True
    firsts = np.unique(classes[lost], return_index=True)[1]
    return cases.ids[cases.judged[lost][np.sort(firsts)]]

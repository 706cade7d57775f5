"""The maintenance verbs of every library. Competence and the editors load on first use."""

from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from dacl._core.engine.lookup import identical

if TYPE_CHECKING:
    from dacl.maintenance.competence import Competence
    from dacl.maintenance.pruning import Pruned


class Maintenance:
    def find(self: Any, case: Any) -> NDArray[Any]:
        """The ids of the cases with just these attribute values, in order of arrival.

        An attribute that `case` leaves out or gives as missing must be missing in them too.
        """
        ids: NDArray[Any] = self._reading(identical, self, case)
        return ids

    def competence(
        self: Any,
        *,
        tolerance: float | None = None,
        neighbours: int | None = None,
        search: str = "exact",
    ) -> "Competence":
        """Which cases solve which: coverage, reachability, groups and the footprint.

        A case solves another if it is retrieved for it before any case with a wrong solution,
        among the nearest `neighbours` (32). A numeric solution is right within `tolerance`.
        """
        from dacl.maintenance.competence import assess

        competence: Competence = self._reading(assess, self, tolerance, neighbours, search)
        return competence

    def prune(
        self: Any,
        method: str = "footprint",
        *,
        preview: bool = False,
        k: int | None = None,
        tolerance: float | None = None,
        margin: float | None = None,
        keep_classes: bool = True,
        search: str = "exact",
    ) -> "Pruned":
        """Remove redundant cases ("footprint", "cnn") or noisy ones ("renn", "bbnr").

        Returns the cases removed; with `preview` the library stays as it is. Votes are of `k`
        cases, by default the library's. A numeric solution is right within `tolerance`. A larger
        `margin` (0.1) keeps more cases near the borders between solutions. With `keep_classes`,
        a class that would lose every case is left whole. `search="pme"` is much quicker on a
        large library of many attributes, but misses some neighbours.
        """
        from dacl.maintenance.pruning import prune

        holding = self._reading if preview else self._changing
        pruned: Pruned = holding(
            prune, self, method, preview, k, tolerance, margin, keep_classes, search
        )
        return pruned

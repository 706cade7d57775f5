"""The multiple case library (MCL): a fixed sub-library for each class."""

from collections.abc import Hashable, Iterable
from typing import Any

from dacl._core.encoding.column import Column
from dacl._core.engine.placement import Placement
from dacl._core.engine.predictor import Predictor
from dacl._core.mcl.by_class import ByClass
from dacl.checks import suggestion
from dacl.libraries.meta_cases import GroupedLibrary
from dacl.libraries.stored import State
from dacl.options import Axis, Metric, Search, Split, Task
from dacl.reuse.settings import Adapting, ClassWeight
from dacl.reuse.voting import Voting, VotingName
from dacl.tables.inference import Declared, Plan, columns_for


class MCL(GroupedLibrary):
    """A multiple case library: a sub-library for each class, under a meta-case that summarises it.

    It gives the answers of a `CaseLibrary`, unless a query asks to `probe` only the nearest
    sub-libraries. A meta-case's id is the value that its cases share, and cases without a class
    share the sub-library None.

    Args:
        group_by: The column whose values part the cases. By default it is the target. A numeric
            target needs either this or `task="classification"`.
        leaf_size: The most cases in a leaf. Classes overlap, so a query meets many trees, and
            smaller leaves pay.
        table, target, task, ignore, attributes, id, metric, k, split, axis, search: As for
            `CaseLibrary`.
        voting, adaptation, class_weight, case_weight: The same.

    Example:
        >>> birds = dacl.MCL({"wing": [6, 8, 22], "kind": ["tit", "tit", "gull"]}, target="kind")
        >>> birds.centres
        {'tit': {'wing': 7.0}, 'gull': {'wing': 22.0}}
    """

    def __init__(
        self,
        table: Any = None,
        *,
        group_by: Hashable | None = None,
        target: Hashable | None = None,
        task: Task | None = None,
        ignore: Iterable[Hashable] | None = None,
        attributes: Declared | None = None,
        id: Hashable | None = None,
        metric: Metric = "manhattan",
        k: int = 5,
        voting: Voting | VotingName | None = None,
        adaptation: Adapting = None,
        class_weight: ClassWeight = None,
        case_weight: Hashable | None = None,
        split: Split = "niar",
        axis: Axis = "spread",
        leaf_size: int = 80,
        search: Search = "exact",
    ) -> None:
        self._check_new()
        if group_by is None and target is None:
            raise ValueError(
                "an MCL needs a target with classes, or group_by= naming the column that groups "
                "the cases; a DACL finds groups by itself"
            )
        self._group_by = group_by
        super().__init__(
            table,
            target=target,
            task=task,
            ignore=ignore,
            attributes=attributes,
            id=id,
            metric=metric,
            k=k,
            voting=voting,
            adaptation=adaptation,
            class_weight=class_weight,
            case_weight=case_weight,
            split=split,
            axis=axis,
            leaf_size=leaf_size,
            search=search,
        )

    @property
    def group_by(self) -> Any:
        """The column whose values part the cases."""
        return self.target if self._group_by is None else self._group_by

    def _parts(self, k: int) -> tuple[Placement, Predictor]:
        self._groups = ByClass(self._engine, self._group_by)
        return self._groups, Predictor(self._engine, k)

    def _set_up(
        self, plan: Plan, columns: list[Column], metric: Metric, k: int, index: dict[str, Any]
    ) -> None:
        names = [column.name for column in columns]
        if self._group_by is not None and self._group_by not in names:
            if not plan.growing:
                hint = suggestion(self._group_by, names)
                raise ValueError(f"the table has no column {self._group_by!r} to group by; {hint}")
            columns = columns_for(plan, columns, {self._group_by: []}, {}, first=True)
        super()._set_up(plan, columns, metric, k, index)

    def _settings(self) -> State:
        return super()._settings() | {"group_by": self._group_by}

    def _restore_settings(self, settings: State) -> None:
        self._group_by = settings["group_by"]
        super()._restore_settings(settings)
